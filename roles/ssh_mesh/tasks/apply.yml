---
- name: Write the mesh's files and run its sshd
  become: true
  gpufabric.stack.internal.mesh_server:
    context: "{{ _gpufabric_step.context }}"
    state: "{{ _gpufabric_step.state }}"
    user: "{{ _gpufabric_step.user }}"
    others: "{{ _gpufabric_step.others | default([]) }}"
    address: "{{ _gpufabric_step.address }}"
    port: "{{ _gpufabric_step.port }}"
    replaces: "{{ _gpufabric_step.replaces }}"
    members: "{{ lookup('ansible.builtin.file', _gpufabric_step.roster_file) }}"
