---
# The toolkits that compile for each arch. Used where nvcc could not be asked; an arch not listed is let through.
toolkits_for_arch:
  "7.0": "<13"
  "8.0": ">=11.0"
  "8.6": ">=11.1"
  "8.9": ">=11.8"
  "9.0": ">=11.8"
  "10.0": ">=12.8"
  "10.1": ">=12.8,<13"
  "10.3": ">=12.9"
  "11.0": ">=13.0"
  "12.0": ">=12.8"
  "12.1": ">=12.9"

# gpufabric_archs=portable takes those of these that the toolkit compiles for.
portable_archs: ["9.0", "10.0", "10.3"]
