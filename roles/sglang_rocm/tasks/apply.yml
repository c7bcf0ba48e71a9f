---
- name: Stage, prove and switch SGLang
  become: true
  gpufabric.stack.internal.sglang_install:
    context: "{{ _gpufabric_step.context }}"
    package: "{{ _gpufabric_step.package }}"
    environment: "{{ _gpufabric_step.environment }}"
    writer: "{{ _gpufabric_step.writer }}"
    busy_elsewhere: "{{ _gpufabric_step.busy_elsewhere }}"
