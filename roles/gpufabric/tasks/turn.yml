---
# Imports, since each include would be one more task for every node.
- name: Take a turn, and keep its failure from the other components
  vars:
    _gpufabric_component: "{{ _gpufabric_turn.component }}"
    _gpufabric_step: "{{ lookup('gpufabric.stack.step', _gpufabric_turn.component) }}"
  block:
    - name: Do the turn's work
      ansible.builtin.import_tasks: turns/{{ _gpufabric_turn.stage }}.yml
  rescue:
    - name: Keep the failure of {{ _gpufabric_component }}
      gpufabric.stack.internal.record_failure:
        component: "{{ _gpufabric_component }}"
