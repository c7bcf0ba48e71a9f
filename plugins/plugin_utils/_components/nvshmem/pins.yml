---
default_version: 3.4.5
first_version: {12: 3.2.5, 13: 3.3.20}  # the first usable binaries, by CUDA major
redistributions: https://developer.download.nvidia.com/compute/nvshmem/redist
archive_platforms: {x86_64: linux-x86_64, aarch64: linux-sbsa}

# Keyed by version/CUDA major/CPU. Without an entry, the checksum comes from the index or from NVIDIA's manifest.
wheel_sha256:
  3.3.24/12/aarch64: f8666e4d2adffe846c264a836263b53fa5d7b725f0c508e36b40c3d4f9665e2a
  3.3.24/12/x86_64: 0032831c0ec4fdc64c3bd8daeae588f6647ee4afc3376c5871218546acac0e81
  3.3.24/13/aarch64: 28ae82a4d14b322b93409535de62df6b7b83f4f7672ca97fc89107c2d40ce2c2
  3.3.24/13/x86_64: c14d09571697d2e57cb079c8daec88ab1c68cb3586532bfbd4886125a08339b7
  3.4.5/12/aarch64: 0b48363fc6964dede448029434c6abed6c5e37f823cb43c3bcde7ecfc0457e15
  3.4.5/12/x86_64: 042f2500f24c021db8a06c5eec2539027d57460e1c1a762055a6554f72c369bd
  3.4.5/13/aarch64: 6dc2a197f38e5d0376ad52cd1a2a3617d3cdc150fd5966f4aee9bcebb1d68fe9
  3.4.5/13/x86_64: 290f0a2ee94c9f3687a02502f3b9299a9f9fe826e6d0287ee18482e78d495b80
archive_sha256:
  3.4.5/12/x86_64: 058cbaddc4ff8646b8d1bd9322e93c90eae54c86e1ac8922f20d8a55a7fa8b7e
  3.4.5/13/x86_64: 18f12807c23bc5b270581af1f9bafd540369da783e557171558887623d77842c

sources: https://developer.download.nvidia.com/compute/redist/nvshmem
source_archives:
  3.2.5: [nvshmem_src_3.2.5-1.txz, eb2c8fb3b7084c2db86bd9fd905387909f1dfd483e7b45f7b3c3d5fcf5374b5a]
  3.3.9: [nvshmem_src_cuda12-all-all-3.3.9.tar.gz, ba41e9ad6650cf99c1a60a3e47c19d1d97d814add7d35ea72337520ae13eeb59]
  3.3.20: [nvshmem_src_cuda12-all-all-3.3.20.tar.gz, 96ec9620e82ec90de92c7d61a7ba03c0eba05075bf10e1fc4a066d45e7f7d21f]
  3.3.24: [nvshmem_src_cuda12-all-all-3.3.24.tar.gz, 3210e6ed0f010991af3c9f31266b4149a15bc1d560f98951c234f25e2076507e]
  3.4.5: [nvshmem_src_cuda12-all-all-3.4.5.tar.gz, 40c1d4c255dd7395e04df41b181c4afdf2e0724c06b6fabde58bf2f8f532b0e5]
repo: https://github.com/NVIDIA/nvshmem.git

options:
  GDRCOPY_HOME: /usr
  NVSHMEM_BUILD_EXAMPLES: false
  NVSHMEM_BUILD_HYDRA_LAUNCHER: false
  NVSHMEM_BUILD_PYTHON_LIB: false
  NVSHMEM_BUILD_TESTS: false
  NVSHMEM_BUILD_TXZ_PACKAGE: false
  NVSHMEM_IBGDA_SUPPORT: true
  NVSHMEM_MPI_SUPPORT: false
  NVSHMEM_PMIX_SUPPORT: false
  NVSHMEM_SHMEM_SUPPORT: false
  NVSHMEM_TIMEOUT_DEVICE_POLLING: false
  NVSHMEM_UCX_SUPPORT: false
  NVSHMEM_USE_NCCL: false
profiles:
  ibgda: {NVSHMEM_IBRC_SUPPORT: false, NVSHMEM_USE_GDRCOPY: false}
  ibrc_gdrcopy: {NVSHMEM_IBRC_SUPPORT: true, NVSHMEM_USE_GDRCOPY: true}
