---
- name: Install gpufabric-health
  become: true
  gpufabric.stack.internal.health_program:
    context: "{{ _gpufabric_step.context }}"
    settings: "{{ _gpufabric_step.settings }}"
