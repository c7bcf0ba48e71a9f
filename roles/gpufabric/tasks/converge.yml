---
# One file, since Ansible copies the role's whole argument spec for each import of the role.
- name: Observe and plan
  ansible.builtin.import_tasks: plan.yml

- name: Stop here when no node has work to do
  when: not _gpufabric_plan.pending
  ansible.builtin.meta: end_play

- name: Apply what is pending
  ansible.builtin.import_tasks: apply.yml
