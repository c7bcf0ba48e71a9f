---
- name: Check the target
  ansible.builtin.import_playbook: _guard.yml

- name: Test the fabric
  hosts: "{{ lookup('gpufabric.stack.target') }}"
  gather_facts: false
  vars:
    _gpufabric_run: {operation: fabric}
  tasks:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: plan

    - name: Send RDMA traffic
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: fabric

    - name: Verify and report
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: report
