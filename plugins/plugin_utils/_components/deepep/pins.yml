---
repo: https://github.com/deepseek-ai/DeepEP.git
distributions: [deep-ep, sgl-deep-ep]
archs: ["9.0", "10.0", "10.3"]
requirements: {nvidia-ml-py: nvidia-ml-py==13.620.70}
upstream_cpu_timeout: 100

# NVSHMEM 3.5.19 reordered its queue pairs: DeepEP compiles, starts, and hangs at the first dispatch between nodes.
# The same release cured `Unable to create ah` on RoCE (NVIDIA/nvshmem#21).
nvshmem_reordered: 3.5.19

# What holds for any commit of a generation. `lacks` has classes, and parameters of Buffer, that are known to be absent.
presets:
  v1:
    version: 29d31c095796f3c8ece47ee9cdcc167051bbeed9
    first_version: 9af0e0d0e74f3577af1979c9b9e1ac2cad0104ee  # gpufabric 0.1.0 installed this
    libraries: [deep_ep_cpp*.so]
    nvshmem: ">=3.3.9,<=3.4.5"
    cpu_timeout_macro: [csrc/kernels/configs.cuh, NUM_CPU_TIMEOUT_SECS]
    build: {nvcc: true, headers: [infiniband/mlx5dv.h], libraries: [cuda]}
    never_has: {csrc/python_api.cpp: v2 or v2.5}
  hybrid-ep:
    version: d28bd676c2120573c9f1425f0c16c39faa4117e6
    libraries: [deep_ep_cpp*.so, hybrid_ep_cpp*.so]
    nvshmem: ">=3.3.9,<=3.4.5"
    cpu_timeout: 1000
    cpu_timeout_macro: [csrc/kernels/configs.cuh, NUM_CPU_TIMEOUT_SECS]
    requirements: [nvidia-ml-py]
    build: {nvcc: true, headers: [infiniband/mlx5dv.h], libraries: [cuda, nvtx3interop]}
    never_has: {csrc/python_api.cpp: v2 or v2.5}
  v2:
    version: d4f41e4e93602a15e95f55f6ee8df8f1aaa0e4bb
    libraries: [deep_ep/_C*.so]
    nvshmem: ">=3.3.9,<=3.4.5"
    nccl: 2.30.4
    kernel: "5.6"
    cpu_timeout_macro: [csrc/kernels/legacy/compiled.cuh, LEGACY_NUM_CPU_TIMEOUT_SECS]
    build: {nvcc: true, headers: [infiniband/mlx5dv.h], libraries: [cuda]}
    never_has: {csrc/deep_ep.cpp: v1 or hybrid-ep, csrc/buffers/ep.hpp: v2.5}
  v2.5:
    version: main  # no release to pin; the fleet is held to the commit that it first resolves to
    libraries: [deep_ep/_C*.so]
    nccl: 2.32.3
    cuda: "13.1"
    torch: "2.10"
    python: "3.10"
    kernel: "5.6"
    compiles_at_run_time: true
    lacks: [Buffer]
    build: {cxx_standard: 20, headers: [format, elfutils/libdwfl.h]}
    never_has: {csrc/deep_ep.cpp: v1 or hybrid-ep}

# What is known of single commits, in place of their generation's values.
commits:
  9af0e0d0e74f3577af1979c9b9e1ac2cad0104ee: {preset: v1, lacks: [enable_shrink, use_fabric]}
  # It has pull request 564, which hybrid-ep and V2's legacy kernels lack. NVSHMEM 3.9 drops headers that it includes.
  29d31c095796f3c8ece47ee9cdcc167051bbeed9: {preset: v1, nvshmem: ">=3.3.9,<3.9"}
  d28bd676c2120573c9f1425f0c16c39faa4117e6: {preset: hybrid-ep}
  d4f41e4e93602a15e95f55f6ee8df8f1aaa0e4bb: {preset: v2}

# A wheel's generation, by the first entry that fits its version. SGLang numbers its own, and builds each for the
# NVSHMEM of one torch.
wheel_versions:
  sgl-deep-ep:
    "<0.1.1rc0": {preset: v1, lacks: [enable_shrink]}
    "<0.1.3rc3": {preset: v2}
    "": {preset: v2, nvshmem: ">=3.3.9"}
  other:
    ">=2.5.dev0": {preset: v2.5}
    ">=2.dev0": {preset: v2}

# From each wheel's metadata; for the last, from that of SGLang 1.0.1, which pins it. All are for CUDA 13.
wheels_torch:
  sgl-deep-ep==0.1.0: 2.13.0
  sgl-deep-ep==0.1.1: 2.13.0
  sgl-deep-ep==0.1.2: 2.13.0
  sgl-deep-ep==0.1.2.post1: 2.14.1
  sgl-deep-ep==0.1.3rc3: 2.15.0
  sgl-deep-ep==0.1.3.post2: 2.15.0
wheels_cuda: 13

# From which version each calls what, read in their wheels. tests/integration/test_consumers.py checks the newest.
consumers:
  vllm:
    title: vLLM
    calls: {Buffer: "", enable_shrink: ">=0.25.dev0"}
    prefers: {v2: ">=0.24.dev0"}  # for its backend deepep_v2
  sglang:
    title: SGLang
    calls: {Buffer: ""}
    calls_on_grace_blackwell: {use_fabric: ">=0.5.14.dev0"}  # unless its torch is for CUDA 12
