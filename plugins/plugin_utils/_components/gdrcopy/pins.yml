---
repo: https://github.com/NVIDIA/gdrcopy.git
version: 2.5.2
commits:
  2.5.2: c91ad9f178e5fb729fc5b6dc62a77c3bb364d6c9
oldest: 2.5.1
oldest_for_kernel: {"6.15": 2.5.2}
# Where dpkg-source takes a version without a Debian revision as it is.
builds_without_revision: {ubuntu: ["22.04", "24.04"]}
