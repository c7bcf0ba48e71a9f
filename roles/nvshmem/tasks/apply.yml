---
- name: Stage, prove and switch NVSHMEM
  become: true
  gpufabric.stack.internal.nvshmem_prefix:
    context: "{{ _gpufabric_step.context }}"
    name: "{{ _gpufabric_step.release }}"
    version: "{{ _gpufabric_step.version }}"
    source: "{{ _gpufabric_step.source }}"
    reinstall: "{{ _gpufabric_step.reinstall }}"
