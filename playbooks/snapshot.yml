---
- name: Check the target
  ansible.builtin.import_playbook: _guard.yml
  vars:
    _gpufabric_reports: false

- name: Save the files that each node's facts come from
  hosts: "{{ lookup('gpufabric.stack.target') }}"
  gather_facts: false
  tasks:
    - name: Save a snapshot
      become: true
      gpufabric.stack.internal.snapshot:
