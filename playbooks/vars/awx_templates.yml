---
# The playbooks at the root always use this checkout, and never an installed copy.
_gpufabric_templates:
  - name: apply
    description: Takes the whole fleet to a working stack.
    playbook: site.yml
    asks: [gpufabric_allow_reboot, gpufabric_allow_busy, gpufabric_force, gpufabric_rebuild]
  - name: apply in slices
    description: Does each node's own work. The mesh and reboots are left to apply.
    playbook: site.yml
    asks: [gpufabric_allow_busy]
    slices: "{{ gpufabric_awx_slices }}"
    settings: {gpufabric_sliced: true}
  - name: plan
    description: Shows what apply would change.
    playbook: site.yml
    job_type: check
    asks: []
  - name: verify
    description: Checks the nodes, compares them with one another and changes nothing.
    playbook: verify.yml
    asks: [gpufabric_allow_busy]
  - name: prove
    description: Runs real collectives, and names the node that is at fault.
    playbook: prove.yml
    asks: [gpufabric_prove_tests, gpufabric_allow_busy]
  - name: fabric
    description: Sends RDMA traffic between the nodes.
    playbook: fabric.yml
    asks: [gpufabric_allow_busy, gpufabric_fabric_pairs]
  - name: reboot
    description: Reboots the nodes that need it, a few at a time.
    playbook: reboot.yml
    asks: [gpufabric_reboot_batch]
  - name: rollback
    description: Returns the named components to their previous version.
    playbook: rollback.yml
    asks: [gpufabric_components, gpufabric_allow_busy]
  - name: uninstall
    description: Removes what gpufabric has added.
    playbook: uninstall.yml
    asks: [gpufabric_components, gpufabric_allow_busy, gpufabric_keep_packages]
  - name: failure
    description: Makes the workflow fail when apply did.
    playbook: playbooks/awx_failure.yml

# A workflow's answers reach each of its jobs, so it asks nothing that would then be done twice.
_gpufabric_workflow_asks: [gpufabric_allow_reboot, gpufabric_allow_busy, gpufabric_fabric_pairs]

# An answer, even an empty one, hides the inventory's value. So the components are asked only on request.
_gpufabric_always_asks: >-
  {{ ['gpufabric_expect_nodes'] + (['gpufabric_components'] if gpufabric_awx_components else []) }}

_gpufabric_survey:
  name: ""
  description: ""
  spec: >-
    {{ _gpufabric_questions
    | selectattr('variable', 'in', _gpufabric_always_asks + _gpufabric_asks)
    | rejectattr('variable', 'in', gpufabric_awx_settings)
    | map('combine', {'required': false}) | list }}

_gpufabric_questions:
  - variable: gpufabric_expect_nodes
    question_name: How many nodes has the fleet?
    type: text
    default: "{{ gpufabric_awx_nodes | string }}"
  - variable: gpufabric_components
    question_name: Which components, separated by commas?
    type: text
    default: "{{ [gpufabric_awx_components] | flatten | join(',') }}"
  - variable: gpufabric_allow_reboot
    question_name: Reboot the nodes that need it?
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
  - variable: gpufabric_allow_busy
    question_name: Disturb nodes that run jobs?
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
  - variable: gpufabric_force
    question_name: Run every role, whatever the receipts say?
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
  - variable: gpufabric_keep_packages
    question_name: Keep the OS packages that gpufabric added?
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
  - variable: gpufabric_rebuild
    question_name: Which components are to be compiled again?
    type: text
    default: ""
  - variable: gpufabric_prove_tests
    question_name: Which tests, separated by commas?
    type: text
    default: auto
  - variable: gpufabric_fabric_pairs
    question_name: Which pairs of nodes does the fabric test use?
    type: multiplechoice
    choices: [ring, all]
    default: ring
  - variable: gpufabric_reboot_batch
    question_name: How many nodes reboot at a time?
    type: text
    default: "1"
