---
- name: Get the wheel of the kernels
  when: _gpufabric_step.writer
  become: true
  gpufabric.stack.internal.artifact:
    component: sglang_rocm

- name: Ask before the switch
  ansible.builtin.import_role:
    name: gpufabric.stack.gpufabric
    tasks_from: poll_idle

- name: Stage, prove and switch SGLang
  become: true
  gpufabric.stack.internal.sglang_install:
    context: "{{ _gpufabric_step.context }}"
    package: "{{ _gpufabric_step.package }}"
    environment: "{{ _gpufabric_step.environment }}"
    writer: "{{ _gpufabric_step.writer }}"
    busy_elsewhere: "{{ _gpufabric_step.busy_elsewhere }}"
