---
repo: https://github.com/microsoft/mscclpp.git
version: 011094ce26936e685f4d0dd18cbab4d2d0a24f18  # a development commit, with extras for CUDA 13 and ROCm 7
# What that commit needs.
python: ">=3.10"
toolkits: {cuda: ">=12", rocm: ">=6"}
cxx_standard: 20

# Only their `a` code has FP8 reductions in the NVLink switch.
archs_with_a_form: ["10.0", "10.3"]
# What SGLang's own image builds. It is a branch, so it is no pin.
sglang: {versions: ">=1.0", ref: sglang-v0.10.1}

build_tools: [cmake, ninja, pip, setuptools, scikit-build-core==0.11.6, setuptools-scm==8.3.1]

# What its CMake files would download while they configure, by their name there.
downloads:
  dlpack:
    repo: https://github.com/dmlc/dlpack.git
    version: 5c210da409e7f1e51ddf445134a4376fdbd70d7d
  json:
    repo: https://github.com/nlohmann/json.git
    version: 55f93686c01528224f448c19128836e7df245f72  # v3.12.0
  nanobind:
    repo: https://github.com/wjakob/nanobind.git
    version: 80a30c8efb093b14f0e744bc7f6a9ef34beb3f7f  # v1.9.2
