---
repo: https://github.com/ROCm/aiter.git
archs: [gfx90a, gfx940, gfx941, gfx942, gfx950, gfx1100, gfx1101, gfx1102, gfx1103, gfx1150, gfx1151, gfx1152, gfx1153,
        gfx1200, gfx1201, gfx1250]

# SGLang's docker/rocm.Dockerfile at 004ae46 builds for these with ENABLE_CK=0, and no kernel ahead.
archs_without_ck: [gfx1250]

build_tools: [ninja, pip, setuptools, wheel, setuptools-scm==8.3.1]

# What its wheel must hold to compile kernels at run time. The last is the submodule.
files: [aiter/jit/core.py, aiter_meta/csrc, aiter_meta/3rdparty/composable_kernel/include]
