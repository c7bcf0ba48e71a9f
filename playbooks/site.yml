---
- name: Check the target
  ansible.builtin.import_playbook: _guard.yml

- name: Converge
  hosts: "{{ lookup('gpufabric.stack.target') }}"
  gather_facts: false
  vars:
    _gpufabric_run: {operation: site}
  tasks:
    - name: Observe, plan and apply
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: converge

- name: Roll out in batches
  hosts: "{{ lookup('gpufabric.stack.rollout', 'hosts') }}"
  gather_facts: false
  serial: "{{ lookup('gpufabric.stack.rollout', 'sizes') }}"
  vars:
    _gpufabric_run: {operation: batch}
  tasks:
    - name: Change a batch
      ansible.builtin.include_role:
        name: gpufabric.stack.gpufabric
        tasks_from: rollout

- name: Reboot
  hosts: "{{ lookup('gpufabric.stack.reboots') }}"
  gather_facts: false
  serial: "{{ gpufabric_reboot_batch | default(1, true) }}"
  tasks:
    - name: Reboot a batch
      ansible.builtin.include_role:
        name: gpufabric.stack.gpufabric
        tasks_from: reboot

- name: Verify and report
  hosts: "{{ lookup('gpufabric.stack.target') }}"
  gather_facts: false
  tasks:
    - name: Verify and report
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: report
