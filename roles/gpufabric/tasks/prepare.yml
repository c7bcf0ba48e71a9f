---
- name: Run the first part of a component's role
  vars:
    _gpufabric_step: "{{ lookup('gpufabric.stack.step', _gpufabric_component) }}"
  block:
    - name: Send the bundle's items for {{ _gpufabric_component }}
      when: _gpufabric_step.bundled
      become: true
      gpufabric.stack.internal.bundle:
        component: "{{ _gpufabric_component }}"

    - name: Prepare {{ _gpufabric_component }}
      ansible.builtin.include_role:
        name: gpufabric.stack.{{ _gpufabric_component }}
        tasks_from: prepare
  rescue:
    - name: Keep the failure of {{ _gpufabric_component }}
      gpufabric.stack.internal.record_failure:
        component: "{{ _gpufabric_component }}"
