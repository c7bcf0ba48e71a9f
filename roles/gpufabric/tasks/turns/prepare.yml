---
- name: Prepare {{ _gpufabric_component }}
  when: _gpufabric_step.prepares
  ansible.builtin.import_role:
    name: gpufabric.stack.{{ _gpufabric_turn.component }}
    tasks_from: prepare
