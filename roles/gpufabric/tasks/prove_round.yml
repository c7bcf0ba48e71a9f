---
- name: Group the nodes
  run_once: true
  gpufabric.stack.internal.prove_plan:
    step: pair
  register: _gpufabric_round

# All that is started runs detached, so all groups run at once however few forks there are.
- name: Run the groups
  when: _gpufabric_round.pairs > 0
  become: "{{ _gpufabric_become }}"
  block:
    - name: Start the servers
      when: _gpufabric_round.servers
      gpufabric.stack.internal.prove_step:
        step: serve

    - name: Start the test {{ _gpufabric_round.test }}
      gpufabric.stack.internal.prove_step:
        step: send

    - name: Wait for the results
      gpufabric.stack.internal.prove_step:
        step: collect

    - name: Stop the servers
      when: _gpufabric_round.servers
      gpufabric.stack.internal.prove_step:
        step: stop

- name: Go on to the next round
  when: _gpufabric_round.pairs > 0
  ansible.builtin.include_tasks: prove_round.yml
