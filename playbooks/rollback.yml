---
- name: Check the target
  ansible.builtin.import_playbook: _guard.yml

- name: Return components to their previous version
  hosts: "{{ lookup('gpufabric.stack.target') }}"
  gather_facts: false
  vars:
    _gpufabric_run: {operation: rollback}
  tasks:
    - name: Return components to their previous version
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: undo
