---
galaxy_info:
  author: The gpufabric maintainers
  description: MoRI, AMD's library for expert parallelism and KV transfer
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
