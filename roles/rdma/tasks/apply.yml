---
# rdma-core brings a udev rule that renames mlx5_N at the next boot. A file of the same name in /etc masks it.
- name: Keep the RDMA devices' names
  when: _gpufabric_step.keep_names
  become: true
  block:
    - name: Make the folder for udev rules
      ansible.builtin.file:
        path: /etc/udev/rules.d
        state: directory
        mode: "0755"

    # Not copy, which needs a folder that the login user can write.
    - name: Mask the rule that renames devices
      ansible.builtin.lineinfile:
        path: "{{ _gpufabric_step.naming_rule }}"
        line: "# Written by gpufabric: RDMA devices keep the kernel's names."
        create: true
        mode: "0644"

- name: Install the RDMA packages
  become: true
  gpufabric.stack.internal.os_packages:
    context: "{{ _gpufabric_step.context }}"
    names: "{{ _gpufabric_step.packages }}"
