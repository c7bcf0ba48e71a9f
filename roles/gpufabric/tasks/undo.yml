---
- name: Observe
  become: true
  gpufabric.stack.internal.observe:

- name: Find the nodes that were never upgraded
  when: _gpufabric_run.operation == "rollback"
  run_once: true
  gpufabric.stack.internal.undo_plan:
    survey: true

- name: Preview
  become: true
  gpufabric.stack.internal.undo:

- name: Plan
  run_once: true
  gpufabric.stack.internal.undo_plan:

- name: Carry out the {{ _gpufabric_run.operation }}
  become: true
  gpufabric.stack.internal.undo:
    turn: 1

- name: Follow on the other nodes of a shared environment
  become: true
  gpufabric.stack.internal.undo:
    turn: 2

- name: Observe the result
  become: true
  gpufabric.stack.internal.observe:
    again: true

- name: Report
  run_once: true
  gpufabric.stack.internal.undo_report:
  register: _gpufabric_report

- name: Summary
  run_once: true
  ansible.builtin.debug:
    msg: "{{ _gpufabric_report.summary }}"

- name: Conclude
  when: not _gpufabric_report.ok
  gpufabric.stack.internal.conclude:
