---
- name: Install the wheel
  when: _gpufabric_step.package is not none
  ansible.builtin.import_role:
    name: gpufabric.stack.gpufabric
    tasks_from: python_package

- name: Clear stale kernels and dead locks, and warm up
  become: true
  gpufabric.stack.internal.aiter_kernels:
    context: "{{ _gpufabric_step.context }}"
    kernels: "{{ _gpufabric_step.kernels }}"
    warmup: "{{ _gpufabric_step.warmup or omit }}"
