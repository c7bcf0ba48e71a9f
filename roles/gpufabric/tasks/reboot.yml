---
- name: Ask whether this node may be rebooted
  gpufabric.stack.internal.reboot_gate:
    gate: start
  register: _gpufabric_start

- name: Reboot, and stop the rollout if that goes wrong
  when: _gpufabric_start.open
  become: true
  ignore_unreachable: true  # the health gate reports it
  block:
    - name: Drain
      ansible.builtin.import_tasks: scheduler_command.yml
      vars: {_gpufabric_command: "{{ gpufabric_drain_command | default('') }}"}

    - name: Wait until the node is idle
      gpufabric.stack.internal.reboot_gate:
        gate: idle
      register: _gpufabric_idle

    - name: Reboot
      when: _gpufabric_idle.open
      ansible.builtin.reboot:
        reboot_timeout: "{{ gpufabric_reboot_timeout | default(1800, true) }}"

    - name: Check that the node is healthy
      when: _gpufabric_idle.open
      gpufabric.stack.internal.reboot_gate:
        gate: healthy

    - name: Resume
      ansible.builtin.import_tasks: scheduler_command.yml
      vars: {_gpufabric_command: "{{ gpufabric_resume_command | default('') }}"}
  rescue:
    - name: Stop the rollout
      gpufabric.stack.internal.record_failure:
        component: reboot
        halt: true
