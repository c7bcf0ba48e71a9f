---
- name: Include a pending component
  ansible.builtin.include_tasks: attempt.yml
  loop: "{{ query('gpufabric.stack.step', _gpufabric_component, involved=true) }}"
  loop_control:
    loop_var: _gpufabric_environment
