---
- name: Check the target
  ansible.builtin.import_playbook: _guard.yml

- name: Prove the nodes with real ranks
  hosts: "{{ lookup('gpufabric.stack.target') }}"
  gather_facts: false
  vars:
    _gpufabric_run: {operation: prove}
    _gpufabric_become: "{{ gpufabric_prove_launcher | default('') | lower != 'slurm' }}"
  tasks:
    - name: Observe and plan
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: plan

    - name: Run the tests
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: prove

    - name: Verify and report
      ansible.builtin.import_role:
        name: gpufabric.stack.gpufabric
        tasks_from: report
