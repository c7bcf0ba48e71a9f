---
- name: Install the RDMA packages
  become: true
  gpufabric.stack.internal.rdma_packages:
    context: "{{ _gpufabric_step.context }}"
    names: "{{ _gpufabric_step.packages }}"
    keep_names: "{{ _gpufabric_step.keep_names }}"
