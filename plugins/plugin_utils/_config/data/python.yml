---
uv:
  version: 0.13.15
  sha256:
    aarch64: 90cdd39dec3db716a6cfcc3b90747c380c47ec5b5996f3c68df472f58ec34e77
    x86_64: 58264a947daa2a6da71cd7d63542c0cb3369e70aec905fa13d936d7c67c93b28

# Installed beside each build, never in the user's environment. CMake 4 refuses many older projects.
build_tools:
  cmake: cmake==3.31.6
  ninja: ninja==1.13.0
  pip: pip==25.2
  setuptools: setuptools==80.9.0
  wheel: wheel==0.45.1

# By CUDA major. Each brings an NVSHMEM that every DeepEP preset works with; newer ones bring one that hangs V1.
torch:
  12:
    version: 2.10.0
    nvshmem: 3.4.5
    nccl: 2.27.5
    # PyPI's aarch64 wheel of this version has no CUDA.
    index_url: {aarch64: "https://download.pytorch.org/whl/cu128"}
  13:
    version: 2.14.1
    nvshmem: 3.4.5
    nccl: 2.30.7
    index_url: {}
torch_needs_python: ">=3.10"
