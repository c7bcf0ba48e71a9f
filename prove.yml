---
- name: Prove the nodes with real ranks
  ansible.builtin.import_playbook: playbooks/prove.yml
