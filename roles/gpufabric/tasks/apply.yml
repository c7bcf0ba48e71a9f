---
- name: Set up what the rest is planned on
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ query('gpufabric.stack.turns', 'early') }}"
  loop_control:
    loop_var: _gpufabric_turn
    label: "{{ _gpufabric_turn.component }} {{ _gpufabric_turn.stage }}"

- name: Observe the new environment and keys
  become: true
  gpufabric.stack.internal.observe:
    again: true
    after: early

- name: Plan again
  run_once: true
  gpufabric.stack.internal.plan:
    after: early

- name: Set up the rest
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ query('gpufabric.stack.turns', 'late') }}"
  loop_control:
    loop_var: _gpufabric_turn
    label: "{{ _gpufabric_turn.component }} {{ _gpufabric_turn.stage }}"

- name: Observe the result
  become: true
  gpufabric.stack.internal.observe:
    again: true

- name: Choose the nodes to reboot
  run_once: true
  gpufabric.stack.internal.plan_reboots:
