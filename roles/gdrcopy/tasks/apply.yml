---
- name: Install and prove GDRCopy
  become: true
  gpufabric.stack.internal.gdrcopy_packages:
    context: "{{ _gpufabric_step.context }}"
    artifact: "{{ _gpufabric_step.artifact }}"
    packages: "{{ _gpufabric_step.packages }}"
    reinstall: "{{ _gpufabric_step.reinstall }}"
