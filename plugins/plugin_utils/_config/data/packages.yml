---
# What gpufabric asks for, and the names that it has under each package manager.
apt:
  c_compiler: [build-essential]
  compiler_cache: [ccache]
  curl_library: [libcurl4t64]
  deb_packaging: [debhelper, devscripts, fakeroot, lsb-release, pkg-config]
  dkms: [dkms]
  gcc: ["g++-{version}"]
  git: [git]
  grpc_library: [libgrpc++1.51t64, libprotobuf32t64]
  hwloc_library: [libhwloc15]
  kernel_headers: ["linux-headers-{version}"]
  mpi: [openmpi-bin]
  numa_library: [libnuma1]
  pci_library: [libpci3]
  python_headers: [python3-dev]
  ssh: [openssh-client, openssh-server]
  verbs_library: [libibverbs1]
  verbs_providers: [ibverbs-providers]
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

# Where an older release has other names.
by_release:
  debian 12: {curl_library: [libcurl4]}
  ubuntu 22.04: {curl_library: [libcurl4], grpc_library: [libgrpc++1, libprotobuf23]}
