"""Ways to harm a converged node with DeepEP, and to repair it. Each has the finding that must name it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from support.lab.building import SITE
from support.lab.machines import H100_PAIR

ASIDE = "/opt/env/aside"
PROFILE = "/etc/profile.d/zz-site.sh"
NCCL = f"{SITE}/nvidia/nccl/lib/libnccl.so.2"
OTHER_NCCL = "/opt/other/libnccl.so.2"
OTHER_DEEPEP = "mkdir -p {0}/deep_ep; touch {0}/deep_ep/__init__.py"


@dataclass(frozen=True)
class Harm:
    finding: str | None  # None if it is harmless
    words: str
    do: Callable
    undo: Callable


def scripts(finding, words, do, undo, user="alice"):
    return Harm(
        finding, words, *(lambda node, text=text: node.run("sh", "-ec", text, user=user) for text in (do, undo))
    )


def removed(finding, words, *paths):
    away = "; ".join(f"mv {path} {ASIDE}{number}" for number, path in enumerate(paths))
    return scripts(finding, words, away, "; ".join(f"mv {ASIDE}{number} {path}" for number, path in enumerate(paths)))


def overwritten(finding, words, path, write, clean_up="true"):
    return scripts(finding, words, f"mv {path} {ASIDE}; {write}", f"mv {ASIDE} {path}; {clean_up}")


def in_profile(finding, words, line, prepare="true"):
    return scripts(finding, words, f"{prepare}; echo '{line}' >{PROFILE}", f"rm -rf {PROFILE} /opt/other", user="root")


def machine(finding, words, **changes):
    return Harm(
        finding,
        words,
        lambda node: node.set_machine(replace(H100_PAIR, **changes)),
        lambda node: node.set_machine(H100_PAIR),
    )


def empty_library(path, soname):
    return f"mkdir -p $(dirname {path}); cc -shared -x c /dev/null -Wl,-soname,{soname} -o {path}"


def harms(chance):
    """chance chooses the parts."""
    place = chance.randrange(2)
    gpu, port = H100_PAIR.gpus[place], H100_PAIR.ports[place]
    other_gpu, other_port = H100_PAIR.gpus[1 - place], H100_PAIR.ports[1 - place]
    library = chance.choice(["libtorch_cuda.so", "libc10_cuda.so", "libtorch_cpu.so"])
    source = chance.choice(["nn/functional.py", "cuda/__init__.py", "_tensor.py"])
    needed = chance.choice(["typing_extensions.py", "torchgen"])
    nccl, nvshmem = (f"{SITE}/nvidia_{name}.dist-info" for name in ("nccl_cu13-2.30.7", "nvshmem_cu13-3.4.5"))

    def ports(**changes):
        return tuple(replace(one, **changes) if one is port else one for one in H100_PAIR.ports)

    def gpus(**changes):
        return tuple(replace(one, **changes) if one is gpu else one for one in H100_PAIR.gpus)

    return {
        "the NCCL wheel is removed": removed(
            "load_failed", "nvidia-nccl-cu13 2.30.7 was removed", nccl, f"{SITE}/nvidia/nccl"
        ),
        "the NVSHMEM wheel is removed": removed(
            "nvshmem_removed", "lost nvidia-nvshmem-cu13", nvshmem, f"{SITE}/nvidia/nvshmem"
        ),
        "pip installs another NVSHMEM": overwritten(
            "nvshmem_replaced",
            "now 3.3.24, and the stack was built for 3.4.5",
            f"{nvshmem}/METADATA",
            f"sed 's/^Version: .*/Version: 3.3.24/' {ASIDE} >{nvshmem}/METADATA",
        ),
        "a library of torch is removed": removed("load_failed", f"{library} is missing", f"{SITE}/torch/lib/{library}"),
        "a package that torch needs is removed": removed("load_failed", needed.removesuffix(".py"), f"{SITE}/{needed}"),
        "a source file of torch is cut short": overwritten(
            "load_failed", f"{source} has changed", f"{SITE}/torch/{source}", f"echo 'def (' >{SITE}/torch/{source}"
        ),
        "a library is cut short": overwritten(
            "load_failed", "libnccl.so.2 has changed", NCCL, f"head -c 100000 {ASIDE} >{NCCL}"
        ),
        "a library cannot be read": scripts(
            "load_failed", "libnccl.so.2 has changed", f"chmod 0 {NCCL}", f"chmod 755 {NCCL}"
        ),
        "a wheel for another CUDA overwrites NCCL": overwritten(
            "load_failed",
            "nvidia-nccl-cu12 2.21.5 was installed",
            NCCL,
            f"{empty_library(NCCL, 'libnccl.so.2')}; mkdir {SITE}/nvidia_nccl_cu12-2.21.5.dist-info",
            f"rmdir {SITE}/nvidia_nccl_cu12-2.21.5.dist-info",
        ),
        "a profile preloads an old NCCL": in_profile(
            "load_failed",
            f"LD_PRELOAD is /opt/other/libnccl.so.2 (see {PROFILE})",
            "export LD_PRELOAD=/opt/other/libnccl.so.2",
            empty_library("/opt/other/libnccl.so.2", "libnccl.so.2"),
        ),
        "a profile preloads a working NCCL": in_profile(
            "library_shadowed",
            "/opt/other/libnccl.so.2 is loaded",
            "export LD_PRELOAD=/opt/other/libnccl.so.2",
            f"mkdir /opt/other; cp {NCCL} /opt/other",
        ),
        "the loader preloads an old NCCL": scripts(
            "load_failed",
            "/etc/ld.so.preload has /opt/other/libnccl.so.2",
            f"{empty_library(OTHER_NCCL, 'libnccl.so.2')}; echo {OTHER_NCCL} >/etc/ld.so.preload",
            "rm -r /etc/ld.so.preload /opt/other",
            user="root",
        ),
        "PYTHONPATH has another DeepEP": in_profile(
            "import_shadowed",
            f"PYTHONPATH (see {PROFILE})",
            "export PYTHONPATH=/opt/other",
            OTHER_DEEPEP.format("/opt/other"),
        ),
        "the user's own profile has another torch": scripts(
            "load_failed",
            "/home/alice/.profile",
            "mkdir ~/old; echo 'import gone' >~/old/torch.py; cp ~/.profile ~/old; "
            "echo 'export PYTHONPATH=~/old' >>~/.profile",
            "mv ~/old/.profile ~; rm -r ~/old",
        ),
        "an egg comes first": scripts(
            "import_shadowed",
            "deep_ep-1.0.egg/deep_ep/__init__.py, through " + f"{SITE}/easy-install.pth",
            f"{OTHER_DEEPEP.format(f'{SITE}/deep_ep-1.0.egg')}; echo ./deep_ep-1.0.egg >{SITE}/easy-install.pth",
            f"rm -r {SITE}/deep_ep-1.0.egg {SITE}/easy-install.pth",
        ),
        "a copy is dropped into site-packages": scripts(
            "import_shadowed", f"{SITE}/deep_ep/__init__.py", OTHER_DEEPEP.format(SITE), f"rm -r {SITE}/deep_ep"
        ),
        "our path file is removed": removed("component_broken", "gpufabric-deepep.pth", f"{SITE}/gpufabric-deepep.pth"),
        "our buffer's source is removed": removed(
            "component_broken", "buffer.py", f"{SITE}/_gpufabric/deepep/current/deep_ep/buffer.py"
        ),
        "the job settings are edited": scripts(
            "component_broken",
            "env.sh",
            "cp -p /opt/gpufabric/env.sh /tmp; echo 'export A=1' >>/opt/gpufabric/env.sh",
            "mv /tmp/env.sh /opt/gpufabric",
            user="root",
        ),
        "a port goes down": machine("rail_lost", f"{port.device}:1 at {port.pci} is down", ports=ports(active=False)),
        "a port comes up at half its rate": machine(
            "rail_lost", f"{port.pci} runs at 200 Gb/s", ports=ports(rate_gbps=200)
        ),
        "a NIC drops off the bus": machine("rail_lost", f"{port.device}:1 at {port.pci} is gone", ports=(other_port,)),
        "all NICs drop off the bus": machine("rail_lost", f"{other_port.pci} is gone", ports=()),
        "a GPU drops off the bus": machine(
            "gpu_missing",
            gpu.pci,
            gpus=(other_gpu,),
            ports=tuple(replace(one, near_gpu=0 if one is other_port else None) for one in H100_PAIR.ports),
        ),
        "the driver loses a GPU": machine("gpu_lost", gpu.pci, gpus=gpus(lost=True)),
        "every GPU loses NVLinks": machine("nvlinks_lost", "has 12 NVLinks up, and had 18", nvlinks=12),
        "an unrelated package is installed": scripts(
            None,
            "",
            "/opt/env/bin/pip install --quiet --index-url=http://controller/simple "
            "--trusted-host=controller sortedcontainers",
            "/opt/env/bin/pip uninstall --quiet --yes sortedcontainers",
        ),
        "a profile prints a greeting and adds a folder": in_profile(
            None, "", "printf Welcome; export LD_LIBRARY_PATH=/opt/other"
        ),
        "torch's files are touched": scripts(None, "", f"touch {SITE}/torch/nn/functional.py", "true"),
        "a NIC is replaced in another slot": machine(None, "", ports=ports(pci=port.pci.replace(":00.0", ":00.1"))),
    }
