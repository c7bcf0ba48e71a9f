---
- name: Get the inputs of {{ _gpufabric_component }}
  become: true
  gpufabric.stack.internal.inputs:
    component: "{{ _gpufabric_component }}"
