---
- name: Check the target
  ansible.builtin.import_playbook: _guard.yml
  vars:
    _gpufabric_reports: false

- name: Gather all that these nodes need into a bundle
  hosts: "{{ lookup('gpufabric.stack.target') }}"
  gather_facts: false
  vars:
    _gpufabric_run: {operation: bundle}
  tasks:
    - name: Make the bundle
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: bundle
