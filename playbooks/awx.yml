---
- name: Set up AWX
  hosts: localhost
  gather_facts: false
  vars_files:
    - vars/awx_settings.yml
    - vars/awx_templates.yml
  vars:
    _gpufabric_known: "{{ lookup('ansible.builtin.file', 'vars/awx_settings.yml') | from_yaml | list }}"
    _gpufabric_unknown: "{{ query('ansible.builtin.varnames', '^gpufabric_awx_') | difference(_gpufabric_known) }}"
    _gpufabric_organization:
      name: "{{ gpufabric_awx_organization }}"
  tasks:
    - name: Refuse mistyped settings
      ansible.builtin.assert:
        that: _gpufabric_unknown | length == 0
        fail_msg: There is no setting {{ _gpufabric_unknown | join(', ') }}. Choose from {{ _gpufabric_known | join(', ') }}.
        quiet: true

    - name: Check the settings
      ansible.builtin.assert:
        that:
          - gpufabric_awx_repo | length > 0
          - gpufabric_awx_credentials | length > 0
          - gpufabric_awx_nodes | int > 0
          - gpufabric_awx_slices | int > 0
          - gpufabric_awx_settings is mapping
          - "'gpufabric_expect_nodes' not in gpufabric_awx_settings"
          - "'gpufabric_sliced' not in gpufabric_awx_settings"
        fail_msg: A setting is missing or wrong. The assertion names it, and docs/reference/awx.md describes it.
        quiet: true

    - name: Create the project
      awx.awx.project:
        name: "{{ gpufabric_awx_name }}"
        organization: "{{ gpufabric_awx_organization }}"
        scm_type: git
        scm_url: "{{ gpufabric_awx_repo }}"
        scm_branch: "{{ gpufabric_awx_branch }}"
        credential: "{{ gpufabric_awx_repo_credential or omit }}"
        default_environment: "{{ gpufabric_awx_environment or omit }}"
        update_project: true

    - name: Create the inventory
      awx.awx.inventory:
        name: "{{ gpufabric_awx_name }}"
        organization: "{{ gpufabric_awx_organization }}"

    - name: Create the inventory's source
      awx.awx.inventory_source:
        name: "{{ gpufabric_awx_name }} nodes"
        organization: "{{ gpufabric_awx_organization }}"
        inventory: "{{ gpufabric_awx_name }}"
        source: scm
        source_project: "{{ gpufabric_awx_inventory_project }}"
        source_path: "{{ gpufabric_awx_inventory_file }}"
        # Without it, ansible-core 2.18 and older miss our plugin for a hostfile in a folder, and read it as INI.
        source_vars:
          ANSIBLE_COLLECTIONS_PATH: ./collections
        execution_environment: "{{ gpufabric_awx_environment or omit }}"
        overwrite: true
        overwrite_vars: true
        update_on_launch: true
        update_cache_timeout: 300

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ gpufabric_awx_name }} {{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ gpufabric_awx_organization }}"
        project: "{{ gpufabric_awx_name }}"
        inventory: "{{ gpufabric_awx_name }}"
        credentials: "{{ gpufabric_awx_credentials }}"
        playbook: "{{ item.playbook }}"
        job_type: "{{ item.job_type | default('run') }}"
        job_slice_count: "{{ item.slices | default(1) }}"
        extra_vars: "{{ gpufabric_awx_settings | combine(item.settings | default({})) }}"
        ask_limit_on_launch: true
        survey_enabled: "{{ 'asks' in item }}"
        survey_spec: "{{ _gpufabric_survey if 'asks' in item else omit }}"
      vars:
        _gpufabric_asks: "{{ item.asks | default([]) }}"
      loop: "{{ _gpufabric_templates }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Schedule the nightly check
      awx.awx.schedule:
        name: "{{ gpufabric_awx_name }} nightly"
        organization: "{{ gpufabric_awx_organization }}"
        unified_job_template: "{{ gpufabric_awx_name }} verify"
        rrule: "{{ gpufabric_awx_verify_rule }}"

    # One bad node fails a job, and must not keep the others from the next step.
    - name: Create the workflow
      awx.awx.workflow_job_template:
        name: "{{ gpufabric_awx_name }} rollout"
        description: Sets up each node, then the mesh, and tests the fabric.
        organization: "{{ gpufabric_awx_organization }}"
        survey_enabled: true
        survey_spec: "{{ _gpufabric_survey }}"
        workflow_nodes:
          - identifier: slices
            state: "{{ 'present' if gpufabric_awx_slices | int > 1 else 'absent' }}"
            unified_job_template:
              name: "{{ gpufabric_awx_name }} apply in slices"
              type: job_template
              organization: "{{ _gpufabric_organization }}"
            related:
              always_nodes: [{identifier: fleet}]
          - identifier: fleet
            unified_job_template:
              name: "{{ gpufabric_awx_name }} apply"
              type: job_template
              organization: "{{ _gpufabric_organization }}"
            related:
              always_nodes: [{identifier: fabric}]
              failure_nodes: [{identifier: failure}]
          - identifier: failure
            unified_job_template:
              name: "{{ gpufabric_awx_name }} failure"
              type: job_template
              organization: "{{ _gpufabric_organization }}"
          - identifier: fabric
            unified_job_template:
              name: "{{ gpufabric_awx_name }} fabric"
              type: job_template
              organization: "{{ _gpufabric_organization }}"
      vars:
        _gpufabric_asks: "{{ _gpufabric_workflow_asks }}"
