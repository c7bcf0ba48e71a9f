---
- name: Observe
  become: "{{ _gpufabric_become }}"
  gpufabric.stack.internal.observe:

- name: Plan
  run_once: true
  gpufabric.stack.internal.plan:
  register: _gpufabric_plan
