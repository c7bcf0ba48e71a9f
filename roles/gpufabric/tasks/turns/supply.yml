---
- name: Build or offer the fleet's {{ _gpufabric_component }}
  become: true
  gpufabric.stack.internal.artifact:
    component: "{{ _gpufabric_component }}"
    supply: true
