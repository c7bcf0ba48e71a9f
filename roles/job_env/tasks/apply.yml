---
- name: Write the job environment and the memory limit
  become: true
  gpufabric.stack.internal.job_environment:
    context: "{{ _gpufabric_step.context }}"
    variables: "{{ _gpufabric_step.variables }}"
    paths: "{{ _gpufabric_step.paths }}"
    compat: "{{ _gpufabric_step.compat or omit }}"
    programs: "{{ _gpufabric_step.programs or omit }}"
    several: "{{ _gpufabric_step.several }}"
