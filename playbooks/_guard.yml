---
- name: Check the target
  hosts: all:localhost
  gather_facts: false
  tasks:
    - name: Find the nodes
      run_once: true
      gpufabric.stack.internal.guard:
