---
# Not a loop: Ansible runs looped includes out of order when hosts differ.
- name: Apply rdma
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: rdma}

- name: Apply gpudirect
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: gpudirect}

- name: Apply gdrcopy
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: gdrcopy}

- name: Apply python_env
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: python_env}

# The other nodes' plans need this node's public keys.
- name: Prepare ssh_mesh
  when: lookup('gpufabric.stack.step', 'ssh_mesh').prepares
  ansible.builtin.include_tasks: prepare.yml
  vars: {_gpufabric_component: ssh_mesh}

- name: Observe the new environment and keys
  become: true
  gpufabric.stack.internal.observe:
    again: true
    after: python_env

- name: Plan again
  run_once: true
  gpufabric.stack.internal.plan:
    after: python_env

- name: Apply nvshmem
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: nvshmem}

- name: Apply deepep
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: deepep}

- name: Apply pplx
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: pplx}

- name: Apply mscclpp
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: mscclpp}

- name: Apply nixl
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: nixl}

- name: Apply mooncake
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: mooncake}

- name: Apply mori
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: mori}

- name: Apply aiter
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: aiter}

- name: Apply sglang_rocm
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: sglang_rocm}

- name: Apply extras
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: extras}

- name: Apply gpu_clocks
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: gpu_clocks}

- name: Apply job_env
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: job_env}

- name: Apply ssh_mesh
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: ssh_mesh}

- name: Apply node_health
  ansible.builtin.import_tasks: component.yml
  vars: {_gpufabric_component: node_health}

- name: Clear the bundle's items away
  when: gpufabric_bundle | default('') is truthy
  become: true
  ignore_unreachable: true  # the report names a lost node
  gpufabric.stack.internal.bundle:
    state: absent

- name: Observe the result
  become: true
  gpufabric.stack.internal.observe:
    again: true

- name: Choose the nodes to reboot
  run_once: true
  gpufabric.stack.internal.plan_reboots:
