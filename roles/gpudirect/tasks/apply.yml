---
- name: Load the peer memory module and set the driver options
  become: true
  gpufabric.stack.internal.gpudirect_setup:
    context: "{{ _gpufabric_step.context }}"
    peer_module: "{{ _gpufabric_step.peer_module or omit }}"
    options: "{{ omit if _gpufabric_step.options is none else _gpufabric_step.options }}"
