---
- name: Look for perftest
  become: true
  gpufabric.stack.internal.fabric_step:
    step: survey

- name: Match the rails
  run_once: true
  gpufabric.stack.internal.fabric_plan:
    step: begin
  register: _gpufabric_trial

- name: Run the rounds
  ansible.builtin.include_tasks: fabric_round.yml
  loop: "{{ range(_gpufabric_trial.rounds) | list }}"

- name: Judge the pairs
  run_once: true
  gpufabric.stack.internal.fabric_plan:
    step: judge
