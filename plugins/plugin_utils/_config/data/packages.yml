---
# What gpufabric asks for, and the names that it has under each package manager.
apt:
  c_compiler: [build-essential]
  deb_packaging: [debhelper, devscripts, fakeroot, lsb-release, pkg-config]
  dkms: [dkms]
  gcc: ["g++-{version}"]
  git: [git]
  kernel_headers: ["linux-headers-{version}"]
  mpi: [openmpi-bin]
  numa_library: [libnuma1]
  python_headers: [python3-dev]
  ssh: [openssh-client, openssh-server]
  verbs_library: [libibverbs1]
  # librdmacm1 is left to its dependants, because later releases rename it.
  rdma_user_space:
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
