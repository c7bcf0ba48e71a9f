---
- name: Observe
  become: true
  gpufabric.stack.internal.observe:

- name: Plan the bundle
  run_once: true
  gpufabric.stack.internal.bundle_plan:
    step: begin
  register: _gpufabric_begun

- name: Fill the bundle
  when: not _gpufabric_begun.listing
  block:
    - name: Set up what builds need
      when: _gpufabric_begun.pending
      ansible.builtin.include_tasks: apply.yml

    - name: Share the items out
      run_once: true
      gpufabric.stack.internal.bundle_plan:
        step: assign

    - name: Build and gather
      become: true
      ignore_unreachable: true  # the bundle then stays unfinished, and the summary says so
      gpufabric.stack.internal.bundle:
        state: gathered

    - name: Finish the bundle
      run_once: true
      gpufabric.stack.internal.bundle_plan:
        step: seal
      register: _gpufabric_sealed

- name: Summary
  run_once: true
  vars:
    _gpufabric_outcome: "{{ _gpufabric_begun if _gpufabric_begun.listing else _gpufabric_sealed }}"
  ansible.builtin.debug:
    msg: "{{ _gpufabric_outcome.summary }}"
  failed_when: not _gpufabric_outcome.ok
