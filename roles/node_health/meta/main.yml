---
galaxy_info:
  author: The gpufabric maintainers
  description: The checks as a program on the node
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
