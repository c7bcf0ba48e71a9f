---
- name: Observe
  become: true
  gpufabric.stack.internal.observe:

- name: Plan
  run_once: true
  gpufabric.stack.internal.plan:
  register: _gpufabric_plan
