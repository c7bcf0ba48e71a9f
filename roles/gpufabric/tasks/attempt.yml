---
- name: Run a component's role, and keep its failure from the others
  vars:
    _gpufabric_step: "{{ lookup('gpufabric.stack.step', _gpufabric_component) }}"
  block:
    - name: Build or offer the fleet's {{ _gpufabric_component }}
      when: _gpufabric_step.supplies
      become: true
      gpufabric.stack.internal.artifact:
        component: "{{ _gpufabric_component }}"
        supply: true

    - name: Send the bundle's items for {{ _gpufabric_component }}
      when: _gpufabric_step.bundled
      become: true
      gpufabric.stack.internal.bundle:
        component: "{{ _gpufabric_component }}"

    - name: Note the environment's packages before {{ _gpufabric_component }}
      when: _gpufabric_step.pending and _gpufabric_step.ledger is not none
      become: true
      gpufabric.stack.internal.python_ledger:
        context: "{{ _gpufabric_step.context }}"
        component: "{{ _gpufabric_component }}"
        environment: "{{ _gpufabric_step.ledger }}"

    - name: Run the role {{ _gpufabric_component }}
      when: _gpufabric_step.pending
      ansible.builtin.include_role:
        name: gpufabric.stack.{{ _gpufabric_component }}
        tasks_from: apply

    - name: Write the receipt of {{ _gpufabric_component }}
      when: _gpufabric_step.pending
      become: true
      gpufabric.stack.internal.receipt:
        context: "{{ _gpufabric_step.context }}"
        component: "{{ _gpufabric_component }}"
        digest: "{{ _gpufabric_step.digest }}"
        version: "{{ _gpufabric_step.version }}"
        evidence: "{{ _gpufabric_step.evidence }}"
        commits: "{{ _gpufabric_step.commits }}"
        ties: "{{ _gpufabric_step.provenance }}"
        ledger: "{{ _gpufabric_step.ledger or omit }}"

    - name: Prune old versions of {{ _gpufabric_component }}
      become: true
      gpufabric.stack.internal.prune:
        component: "{{ _gpufabric_component }}"
  rescue:
    - name: Keep the failure of {{ _gpufabric_component }}
      gpufabric.stack.internal.record_failure:
        component: "{{ _gpufabric_component }}"
