---
repo: https://github.com/perplexityai/pplx-kernels.git
version: 12cecfda252e4e646417ac263d96e994d476ee5d  # vLLM's last pin; later commits changed the NVSHMEM interface
nvshmem: "<3.5"  # that commit links libnvshmem.a, which 3.5.19 dropped
python: ">=3.12"
archs: ["9.0", "10.0", "10.3"]
