---
title: MoRI
versions: [1.2.4]
oldest: 1.2.4
python: ">=3.10"
projects: {rocm7: amd-mori}
companions: []
rivals: []
unstated: {}
module: mori.cpp  # `mori` itself loads nothing
libraries: [mori/libmori_pybinds.so]
system: [grpc_library, numa_library, pci_library]
# Each wheel links the gRPC and protobuf of one release, and is for that release's Python.
builds: {ubuntu 22.04: cp310, ubuntu 24.04: cp312}
