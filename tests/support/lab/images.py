"""The read-only layers of a node's root file system."""

from pathlib import Path

from support.lab.cache import cached, call, cuda_toolkit, pip

HERE = Path(__file__).parent
MIRROR = "http://deb.debian.org/debian"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
SUITES = {"12": "bookworm", "13": "trixie"}
PYTHONS = {"12": "3.11", "13": "3.13"}
USERS = {"root": 0, "ops": 1000, "alice": 1001}
SUDO_PASSWORD = "lab-sudo-password"
TORCH = "2.14.1"
FIRST_RELEASE = "12"  # the other releases share its copy of NVIDIA's libraries
NVIDIA_LIBRARIES = "nvidia_*-py3-none-manylinux*.whl"


def listed(name):
    """The entries of a list in data/."""
    lines = (line.partition("#")[0].strip() for line in (HERE / "data" / name).read_text().splitlines())
    return sorted(line for line in lines if line)


def image(release):
    setup = (
        f"useradd -m -s /bin/bash -u {USERS['ops']} -G sudo ops",
        f"useradd -m -s /bin/bash -u {USERS['alice']} alice",
        f"echo ops:{SUDO_PASSWORD} | chpasswd",
        "rm /etc/ssh/ssh_host_*",
    )
    options = [
        "--variant=minbase",
        f"--keyring={KEYRING}",
        "--include=" + ",".join(listed("image.txt")),
        "--dpkgopt=force-unsafe-io",
        *(f"--customize-hook=chroot \"$1\" sh -c '{step}'" for step in setup),
        SUITES[release],
    ]

    def build(root):
        # In a mount namespace, so that a killed build leaves nothing mounted.
        call("unshare", "--mount", "mmdebstrap", *options, root, MIRROR, umask=0o022)

    return cached(f"debian{release}", options, build)


def torch_wheels(release, version=TORCH):
    """A folder of the wheels of torch, numpy and all they need."""
    wanted = [f"torch=={version}", "numpy"]

    def build(folder):
        if (release, version) != (FIRST_RELEASE, TORCH):
            for wheel in torch_wheels(FIRST_RELEASE).glob(NVIDIA_LIBRARIES):
                (folder / wheel.name).hardlink_to(wheel)
        # Given a Python version, pip still takes this machine's platform.
        pip("download", "--only-binary=:all:", "--python-version", PYTHONS[release], "--dest", folder, *wanted)

    return cached(f"torch-wheels{release}", wanted, build)


def torch_layer(release, version=TORCH):
    """/opt/env: alice's virtual environment with the real torch."""
    wanted = [f"torch=={version}", "numpy"]
    script = f"""
        mount --bind "$1" "$1"
        mount -o remount,bind,ro "$1"
        mount --bind "$2/opt" "$1/opt"
        mount -t tmpfs tmpfs "$1/tmp"
        mount --bind "$3" "$1/mnt"
        mount --bind /dev "$1/dev"
        chroot "$1" python3 -m venv /opt/env
        chroot "$1" /opt/env/bin/pip install --no-cache-dir --no-index --find-links /mnt {" ".join(wanted)}
        chown -hR {USERS["alice"]}:{USERS["alice"]} "$2/opt/env"
    """

    def build(root):
        wheels, packages = torch_wheels(release, version), _site_packages(root, release)
        call("mkdir", "-p", packages, umask=0o022)
        if release != FIRST_RELEASE and version == TORCH:
            # pip then finds these installed.
            first = _site_packages(torch_layer(FIRST_RELEASE), FIRST_RELEASE)
            records = ["-".join(wheel.name.split("-")[:2]) + ".dist-info" for wheel in wheels.glob(NVIDIA_LIBRARIES)]
            call("cp", "--archive", "--link", "nvidia", *records, packages, cwd=first)
        clean = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        call("unshare", "--mount", "sh", "-ec", script, "sh", image(release), root, wheels, env=clean, umask=0o022)

    return cached(f"torch-debian{release}", wanted, build)


def _site_packages(root, release):
    return root / f"opt/env/lib/python{PYTHONS[release]}/site-packages"


def simulated_libraries():
    from support.lab.repositories import hip_headers
    from support.lab.sim.build import build_hip, build_libraries

    sources = [(path.name, path.read_bytes()) for path in sorted((HERE / "sim").iterdir()) if path.is_file()]
    cuda, hip = cuda_toolkit() / "include", hip_headers()

    def build(out):
        build_libraries(cuda, out)
        build_hip(hip, out)

    return cached("sim", (cuda, hip, sources), build)
