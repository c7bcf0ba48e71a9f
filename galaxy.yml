---
namespace: gpufabric
name: stack
version: 0.1.0
readme: README.md
authors:
  - The gpufabric maintainers
description: Takes GPU nodes to a communication stack that is proven to work, and says why when it does not.
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, gpu, rdma, nvshmem, deepep]
# Galaxy demands an address. The project has no public home yet, so this is a reserved example name.
repository: https://example.org/gpufabric
build_ignore:
  # Hidden files, except .ansible-lint: Galaxy lints what it imports, and reads that file.
  - ".[!a]*"
  - ".a[!n]*"
  - .ansible
  - "*.egg-info"
  - "*.whl"
  - Makefile
  - ansible.cfg
  - build
  - collections
  - context
  - dist
  - execution-environment.yml
  - fabric.yml
  - prove.yml
  # AWX takes the repository as its project, and the collection must not depend on awx.awx.
  - playbooks/awx*.yml
  - playbooks/vars/awx_*.yml
  - pyproject.toml
  - reboot.yml
  - reports
  - requirements-dev.txt
  - rollback.yml
  - site.yml
  - src
  - tests
  - tools
  - uninstall.yml
  - verify.yml
