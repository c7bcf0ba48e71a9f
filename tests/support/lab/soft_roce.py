"""Soft-RoCE and Debian's perftest on a virtual machine."""

import subprocess
from contextlib import contextmanager

from support.lab.repositories import apt_repository
from support.lab.vm_image import RELEASE

PACKAGES = (
    *("perftest", "ibverbs-providers", "libibverbs1", "librdmacm1", "libibumad3"),
    *("libnl-3-200", "libnl-route-3-200", "libpci3"),
)
# Link-local addresses take the first places in the GID table.
ADD_DEVICE = """
    for number in $(seq "$2"); do ip address add "169.254.$2.$number/32" dev lab0 scope link; done
    modprobe -a rdma_rxe ib_uverbs crc32_generic
    rdma link add "$1" type rxe netdev lab0
"""
# UDP (17) leaves through a gateway that is not there. TCP, and so SSH and perftest's handshake, still works.
DROP = """
    ip neighbour replace 169.254.0.254 lladdr 52:54:00:00:01:00 dev lab0
    ip route replace default via 169.254.0.254 dev lab0 onlink table 100
    ip rule add ipproto 17 table 100
"""


def add_soft_roce(node, device, spare_gids):
    """The packages are only unpacked, because apt takes long under emulation."""
    debs = (next(apt_repository(RELEASE).glob(f"{name}_*.deb")) for name in PACKAGES)
    archives = b"".join(subprocess.check_output(["dpkg-deb", "--fsys-tarfile", deb]) for deb in debs)
    node.run("tar", "-x", "--ignore-zeros", "--keep-directory-symlink", "--exclude=share", "-C", "/", input=archives)
    node.run("sh", "-ec", ADD_DEVICE, "sh", device, spare_gids)


@contextmanager
def dropping_rdma_traffic(node):
    node.run("sh", "-ec", DROP)
    try:
        yield
    finally:
        node.run("ip", "rule", "delete", "table", "100")
