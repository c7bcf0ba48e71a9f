---
- name: Stage, prove and switch {{ _gpufabric_component }}
  become: true
  gpufabric.stack.internal.python_package:
    context: "{{ _gpufabric_step.context }}"
    package: "{{ _gpufabric_step.package }}"
    environment: "{{ _gpufabric_step.environment }}"
    writer: "{{ _gpufabric_step.writer }}"
    busy_elsewhere: "{{ _gpufabric_step.busy_elsewhere }}"
    phase: "{{ 'select' if _gpufabric_step.alone else 'all' }}"
