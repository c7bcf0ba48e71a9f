---
- name: Prepare the Python environment
  become: true
  gpufabric.stack.internal.python_environment:
    context: "{{ _gpufabric_step.context }}"
    python: "{{ _gpufabric_step.python }}"
    uv: "{{ _gpufabric_step.uv }}"
    torch: "{{ _gpufabric_step.torch or omit }}"
    nccl: "{{ _gpufabric_step.nccl or omit }}"
    move: "{{ _gpufabric_step.move or omit }}"
    registration: "{{ _gpufabric_step.registration }}"
    writer: "{{ _gpufabric_step.writer }}"
    busy_elsewhere: "{{ _gpufabric_step.busy_elsewhere }}"
