---
- name: Probe
  become: "{{ _gpufabric_become }}"
  gpufabric.stack.internal.verify:

- name: Report
  run_once: true
  gpufabric.stack.internal.report:
  register: _gpufabric_report

- name: Summary
  run_once: true
  ansible.builtin.debug:
    msg: "{{ _gpufabric_report.summary }}"

- name: Conclude
  when: not _gpufabric_report.ok or _gpufabric_report.news
  become: "{{ _gpufabric_become }}"
  gpufabric.stack.internal.conclude:
