---
- name: Write the receipt of {{ _gpufabric_component }}
  become: true
  gpufabric.stack.internal.finish:
    component: "{{ _gpufabric_component }}"
