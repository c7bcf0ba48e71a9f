---
argument_specs:
  main:
    short_description: The Python environment that the other components install into
    description:
      - With `gpufabric_python`, it uses that venv or conda environment as its owner, and never changes its torch.
        Without, it makes `venv` under the prefix, with the torch that is pinned for the toolkit's CUDA major.
    options:
      python_env_torch:
        description: The torch of an environment that gpufabric makes, in place of the pinned one.
        type: str
      python_env_torch_index_url:
        description: The index that has that torch, if it is not `gpufabric_index_url`.
        type: str
      python_env_second:
        description: Make gpufabric's own environment on a node that was set up with `gpufabric_python` or
          `gpufabric_container`. Without this, a run that lacks them is refused.
        type: bool
        default: false
      python_env_nccl:
        description: An NCCL version to install over the one that torch pins. A later downgrade is noticed and undone.
        type: str
