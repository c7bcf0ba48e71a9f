---
- name: Install the extra packages and files
  become: true
  gpufabric.stack.internal.extra_items:
    context: "{{ _gpufabric_step.context }}"
    packages: "{{ _gpufabric_step.packages }}"
    files: "{{ _gpufabric_step.files }}"
    environment: "{{ _gpufabric_step.environment or omit }}"
    writer: "{{ _gpufabric_step.writer }}"
    busy_elsewhere: "{{ _gpufabric_step.busy_elsewhere }}"
