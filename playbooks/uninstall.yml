---
- name: Check the target
  ansible.builtin.import_playbook: _guard.yml

- name: Remove what gpufabric has added
  hosts: "{{ lookup('gpufabric.stack.target') }}"
  gather_facts: false
  vars:
    _gpufabric_run: {operation: uninstall}
  tasks:
    - name: Remove what gpufabric has added
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: undo
