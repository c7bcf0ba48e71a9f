---
supported: {ubuntu: ["22.04", "24.04"], debian: ["12", "13"]}
cpus: [x86_64, aarch64]

# librdmacm1 is left to its dependants, because later releases rename it.
rdma_packages:
  - ibverbs-providers
  - ibverbs-utils
  - infiniband-diags
  - libfabric-dev
  - libibumad-dev
  - libibumad3
  - libibverbs-dev
  - libibverbs1
  - librdmacm-dev
  - perftest
  - rdma-core
  - rdmacm-utils
