---
- name: Test the fabric
  ansible.builtin.import_tasks: prove.yml
