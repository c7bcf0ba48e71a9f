---
- name: For nodes that switch one by one, stage and prove {{ _gpufabric_component }}
  when: _gpufabric_step.pending and _gpufabric_step.alone
  become: true
  gpufabric.stack.internal.python_package:
    context: "{{ _gpufabric_step.context }}"
    package: "{{ _gpufabric_step.package }}"
    environment: "{{ _gpufabric_step.environment }}"
    writer: "{{ _gpufabric_step.writer }}"
    phase: stage
