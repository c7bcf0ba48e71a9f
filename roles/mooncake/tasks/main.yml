---
- name: Converge this component and what it needs
  ansible.builtin.include_role:
    name: gpufabric.stack.gpufabric
  vars:
    _gpufabric_run: {only: mooncake}
