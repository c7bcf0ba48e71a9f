---
title: Mooncake
versions: [0.3.14, 0.3.13.post1]
oldest: 0.3.10
python: ">=3.10"
projects:
  cuda12: mooncake-transfer-engine
  cuda13: mooncake-transfer-engine-cuda13
  rocm7: mooncake-transfer-engine-rocm
companions: []
rivals: [mooncake-transfer-engine-efa, mooncake-transfer-engine-efa-cuda13]
unstated: {}
module: mooncake.engine
libraries: [mooncake/engine*.so]
system: [curl_library, numa_library]
tried: ">=0.3.10,<0.3.15"  # prove_transfer.py has run against the first and the last of these
