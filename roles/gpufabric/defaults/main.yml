---
# No setting: prove.yml sets it for Slurm. A `default` filter in its place would be loaded anew for every node.
_gpufabric_become: true
