---
- name: Ask the users of a shared environment whether they are idle
  when: _gpufabric_step.pending and _gpufabric_step.shared is not none
  become: true
  gpufabric.stack.internal.poll_idle:
    environment: "{{ _gpufabric_step.shared }}"
