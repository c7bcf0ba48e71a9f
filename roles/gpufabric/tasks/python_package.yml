---
- name: Get the wheel of {{ _gpufabric_component }}
  when: _gpufabric_step.writer and not _gpufabric_step.staged
  become: true
  gpufabric.stack.internal.artifact:
    component: "{{ _gpufabric_component }}"

- name: Ask before the switch
  ansible.builtin.import_tasks: poll_idle.yml

- name: Stage, prove and switch {{ _gpufabric_component }}
  become: true
  gpufabric.stack.internal.python_package:
    context: "{{ _gpufabric_step.context }}"
    package: "{{ _gpufabric_step.package }}"
    environment: "{{ _gpufabric_step.environment }}"
    writer: "{{ _gpufabric_step.writer }}"
    busy_elsewhere: "{{ _gpufabric_step.busy_elsewhere }}"
    phase: "{{ 'stage' if _gpufabric_step.alone else 'all' }}"

- name: Switch this node of a shared environment to {{ _gpufabric_component }}
  when: _gpufabric_step.alone
  become: true
  gpufabric.stack.internal.python_package:
    context: "{{ _gpufabric_step.context }}"
    package: "{{ _gpufabric_step.package }}"
    environment: "{{ _gpufabric_step.environment }}"
    phase: select
