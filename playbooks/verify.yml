---
- name: Check the nodes and change nothing
  ansible.builtin.import_playbook: site.yml
  vars:
    _gpufabric_run: {operation: verify}
