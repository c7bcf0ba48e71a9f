---
requires_ansible: ">=2.16.0"
# The roles' own modules are under internal/. Playbooks may still use the names that they were released under.
plugin_routing:
  modules:
    aiter_kernels:
      redirect: gpufabric.stack.internal.aiter_kernels
    artifact:
      redirect: gpufabric.stack.internal.artifact
    bundle:
      redirect: gpufabric.stack.internal.bundle
    bundle_plan:
      redirect: gpufabric.stack.internal.bundle_plan
    conclude:
      redirect: gpufabric.stack.internal.conclude
    extra_items:
      redirect: gpufabric.stack.internal.extra_items
    fabric_plan:
      redirect: gpufabric.stack.internal.prove_plan
    fabric_step:
      redirect: gpufabric.stack.internal.prove_step
    gdrcopy_packages:
      redirect: gpufabric.stack.internal.gdrcopy_packages
    gpudirect_setup:
      redirect: gpufabric.stack.internal.gpudirect_setup
    guard:
      redirect: gpufabric.stack.internal.guard
    job_environment:
      redirect: gpufabric.stack.internal.job_environment
    mesh_keys:
      redirect: gpufabric.stack.internal.mesh_keys
    mesh_server:
      redirect: gpufabric.stack.internal.mesh_server
    nvshmem_prefix:
      redirect: gpufabric.stack.internal.nvshmem_prefix
    observe:
      redirect: gpufabric.stack.internal.observe
    os_packages:
      redirect: gpufabric.stack.internal.os_packages
    perftest:
      redirect: gpufabric.stack.internal.prove_batch
    plan:
      redirect: gpufabric.stack.internal.plan
    plan_reboots:
      redirect: gpufabric.stack.internal.plan_reboots
    poll_idle:
      redirect: gpufabric.stack.internal.poll_idle
    prune:
      redirect: gpufabric.stack.internal.prune
    python_environment:
      redirect: gpufabric.stack.internal.python_environment
    python_ledger:
      redirect: gpufabric.stack.internal.python_ledger
    python_package:
      redirect: gpufabric.stack.internal.python_package
    reboot_gate:
      redirect: gpufabric.stack.internal.reboot_gate
    receipt:
      redirect: gpufabric.stack.internal.receipt
    record_failure:
      redirect: gpufabric.stack.internal.record_failure
    report:
      redirect: gpufabric.stack.internal.report
    rollout_gate:
      redirect: gpufabric.stack.internal.rollout_gate
    sglang_install:
      redirect: gpufabric.stack.internal.sglang_install
    snapshot:
      redirect: gpufabric.stack.internal.snapshot
    undo:
      redirect: gpufabric.stack.internal.undo
    undo_plan:
      redirect: gpufabric.stack.internal.undo_plan
    undo_report:
      redirect: gpufabric.stack.internal.undo_report
    verify:
      redirect: gpufabric.stack.internal.verify
  action:
    artifact:
      redirect: gpufabric.stack.internal.artifact
    bundle:
      redirect: gpufabric.stack.internal.bundle
    bundle_plan:
      redirect: gpufabric.stack.internal.bundle_plan
    conclude:
      redirect: gpufabric.stack.internal.conclude
    fabric_plan:
      redirect: gpufabric.stack.internal.prove_plan
    fabric_step:
      redirect: gpufabric.stack.internal.prove_step
    guard:
      redirect: gpufabric.stack.internal.guard
    observe:
      redirect: gpufabric.stack.internal.observe
    plan:
      redirect: gpufabric.stack.internal.plan
    plan_reboots:
      redirect: gpufabric.stack.internal.plan_reboots
    poll_idle:
      redirect: gpufabric.stack.internal.poll_idle
    prune:
      redirect: gpufabric.stack.internal.prune
    reboot_gate:
      redirect: gpufabric.stack.internal.reboot_gate
    record_failure:
      redirect: gpufabric.stack.internal.record_failure
    report:
      redirect: gpufabric.stack.internal.report
    rollout_gate:
      redirect: gpufabric.stack.internal.rollout_gate
    snapshot:
      redirect: gpufabric.stack.internal.snapshot
    undo:
      redirect: gpufabric.stack.internal.undo
    undo_plan:
      redirect: gpufabric.stack.internal.undo_plan
    undo_report:
      redirect: gpufabric.stack.internal.undo_report
    verify:
      redirect: gpufabric.stack.internal.verify
