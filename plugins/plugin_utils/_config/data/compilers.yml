---
# The GCC that build-essential brings, and those that each release has as g++-N.
releases:
  debian 12: {default: 12, offers: [11, 12]}
  debian 13: {default: 14, offers: [12, 13, 14]}
  ubuntu 22.04: {default: 11, offers: [9, 10, 11, 12]}
  ubuntu 24.04: {default: 13, offers: [9, 10, 11, 12, 13, 14]}

torch_with_cxx20: ">=2.12.dev0"  # its headers, and its extensions
first_gcc: {20: 10}  # that takes -std=c++20

# The newest that nvcc accepts, by toolkit. A later toolkit is left to the builder's own check.
last_gcc:
  "<12.0": 11
  "<12.4": 12
  "<12.8": 13
  "<13.0": 14
  "<13.3": 15
