---
supported: {ubuntu: ["22.04", "24.04"], debian: ["12", "13"]}
cpus: [x86_64, aarch64]
