---
# The defaults of playbooks/awx.yml. docs/reference/awx.md describes them.
gpufabric_awx_repo: ""
gpufabric_awx_credentials: []
gpufabric_awx_nodes: 0
gpufabric_awx_name: gpufabric
gpufabric_awx_organization: Default
gpufabric_awx_branch: ""
gpufabric_awx_repo_credential: ""
gpufabric_awx_environment: ""
gpufabric_awx_inventory_file: hostfile
gpufabric_awx_inventory_project: "{{ gpufabric_awx_name }}"
gpufabric_awx_settings: {}
gpufabric_awx_components: ""
gpufabric_awx_slices: 1
gpufabric_awx_verify_rule: DTSTART:20250101T030000Z RRULE:FREQ=DAILY;INTERVAL=1
