---
- name: Make this node's keys
  become: true
  gpufabric.stack.internal.mesh_keys:
    context: "{{ _gpufabric_step.context }}"
    user: "{{ _gpufabric_step.new_keys.user }}"
    others: "{{ _gpufabric_step.others | default([]) }}"
    rotation: "{{ _gpufabric_step.new_keys.rotation or omit }}"
