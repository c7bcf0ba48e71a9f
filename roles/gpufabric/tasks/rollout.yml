---
- name: Ask whether the rollout goes on
  run_once: true
  gpufabric.stack.internal.rollout_gate:
    gate: start
  register: _gpufabric_start

- name: Stop the rollout
  when: not _gpufabric_start.open
  ansible.builtin.meta: end_play

- name: Change this batch
  vars:
    _gpufabric_drains: "{{ inventory_hostname in _gpufabric_start.drains }}"
  block:
    - name: Drain
      when: _gpufabric_drains
      become: true
      ansible.builtin.import_tasks: scheduler_command.yml
      vars: {_gpufabric_command: "{{ gpufabric_drain_command | default('') }}"}

    - name: Wait until the node is idle
      become: true
      gpufabric.stack.internal.rollout_gate:
        gate: idle

    - name: Plan for this batch
      run_once: true
      gpufabric.stack.internal.plan:

    - name: Apply what is pending
      ansible.builtin.include_tasks: apply.yml

    - name: Check that the node is healthy
      become: true
      gpufabric.stack.internal.rollout_gate:
        gate: healthy
      register: _gpufabric_health

    - name: Resume
      when: _gpufabric_drains and _gpufabric_health.open
      become: true
      ansible.builtin.import_tasks: scheduler_command.yml
      vars: {_gpufabric_command: "{{ gpufabric_resume_command | default('') }}"}
  rescue:
    - name: Keep the failure
      gpufabric.stack.internal.record_failure:
        component: rollout
