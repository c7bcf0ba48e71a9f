---
galaxy_info:
  author: The gpufabric maintainers
  description: Mooncake's transfer engine, which moves a KV cache between nodes
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
