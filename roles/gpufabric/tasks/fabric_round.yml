---
- name: Pair the nodes
  run_once: true
  gpufabric.stack.internal.fabric_plan:
    step: pair
  register: _gpufabric_round

# Servers and clients run detached, so all pairs run at once however few forks there are.
- name: Run the pairs
  when: _gpufabric_round.pairs > 0
  become: true
  block:
    - name: Start the servers
      gpufabric.stack.internal.fabric_step:
        step: serve

    - name: Start the clients
      gpufabric.stack.internal.fabric_step:
        step: send

    - name: Wait for the clients
      gpufabric.stack.internal.fabric_step:
        step: collect

    - name: Stop the servers
      gpufabric.stack.internal.fabric_step:
        step: stop
