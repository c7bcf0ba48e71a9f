"""Real Podman containers on a lab node. They share the node's /usr and /etc, read-only, and own the rest."""

ROOT = "/srv/box"
PATH = "/opt/venv/bin:/usr/sbin:/usr/bin"
# A node's root is an overlay, and it has no cgroup controllers.
CONFIG = {
    "storage.conf": '[storage]\ndriver = "vfs"\nrunroot = "/run/containers"\ngraphroot = "/var/lib/containers"\n',
    "containers.conf": """[containers]
pids_limit = 0
netns = "host"
keyring = false
default_sysctls = []
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
""",
}
MAKE_ROOT = f"""
    podman rm --force --time 0 --ignore box; rm -rf {ROOT}; mkdir -p {ROOT}; cd {ROOT}
    mkdir -m 1777 tmp; mkdir opt var root; for name in bin lib lib64 sbin; do ln -s usr/$name $name; done
    mkdir var/lib; cp -a /var/lib/dpkg var/lib
"""


def install_podman(node):
    for name, text in CONFIG.items():
        node.write(f"/etc/containers/{name}", text)
    node.run("sh", "-c", "apt-get update && apt-get install --yes --no-install-recommends podman runc libibverbs-dev")


def start_container(node, fill, *volumes):
    """Make the container `box` anew. fill(ROOT) writes what its image would hold."""
    node.run("sh", "-ec", MAKE_ROOT)
    fill(ROOT)
    shared = ("/usr:ro", "/etc:ro", "/sys/class:ro", "/sys/devices:ro", "/sys/bus:ro", "/run/lab:rw", *volumes)
    mounts = [f"--volume={volume.partition(':')[0]}:{volume}" for volume in shared]
    options = ["--detach", "--name=box", "--security-opt=seccomp=unconfined", f"--env=PATH={PATH}", *mounts]
    node.run("podman", "run", *options, "--rootfs", ROOT, "sleep", "infinity")


def inside(node, *argv):
    return node.run("podman", "exec", "box", *argv).stdout.strip()
