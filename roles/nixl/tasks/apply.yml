---
- name: Install the wheel
  ansible.builtin.import_role:
    name: gpufabric.stack.gpufabric
    tasks_from: python_package
