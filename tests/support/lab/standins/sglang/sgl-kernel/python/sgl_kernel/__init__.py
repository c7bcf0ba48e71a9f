from .common_ops import bundle

arch = bundle.rpartition("-")[2]
