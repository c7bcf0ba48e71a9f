---
- name: Run the role {{ _gpufabric_component }}
  when: _gpufabric_step.pending
  ansible.builtin.import_role:
    name: gpufabric.stack.{{ _gpufabric_turn.component }}
    tasks_from: apply
