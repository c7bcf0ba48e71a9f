---
title: NIXL
versions: [1.5.2, 1.4.1, 1.3.2]
oldest: 1.1.0
python: ">=3.10"
projects: {cuda12: nixl-cu12, cuda13: nixl-cu13}
# What jobs import. It requires the wheels of both CUDA majors, and loads only that of torch's.
companions: [nixl]
rivals: []
# Its NixlConnector raises an error otherwise, and its metadata does not say so.
unstated: {vllm: {">=0.33.dev0": ">=1.5.0"}}
module: nixl
libraries: [nixl_cu*/_bindings*.so]
system: []
tried: ">=1.1,<1.6"  # prove_transfer.py has run against the first and the last of these
