---
- name: Clear the bundle's items away
  become: true
  ignore_unreachable: true  # the report names a lost node
  gpufabric.stack.internal.bundle:
    state: absent
