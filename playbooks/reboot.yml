---
- name: Reboot the nodes that need it, a few at a time
  ansible.builtin.import_playbook: site.yml
  vars:
    _gpufabric_run: {operation: reboot}
