---
- name: Choose the node's tests
  become: "{{ _gpufabric_become }}"
  gpufabric.stack.internal.prove_step:
    step: survey

- name: Put the tests in order
  run_once: true
  gpufabric.stack.internal.prove_plan:
    step: begin

- name: Run the rounds
  ansible.builtin.include_tasks: prove_round.yml

- name: Judge the results
  run_once: true
  gpufabric.stack.internal.prove_plan:
    step: judge
