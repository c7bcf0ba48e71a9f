from ipaddress import IPv4Network

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.network import read_network
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.routes import read_routes
from hypothesis import given
from hypothesis import strategies as st
from support.host_network import interfaces, named, route
from support.saved_files import FORMS, sysroot_of

NETWORKS = {"eno1": "192.0.2.0/24", "ib0": "198.51.100.0/24", "docker0": "172.17.0.0/16"}
DEBIAN = {**interfaces("eno1", **NETWORKS), **named("gpu01", "127.0.1.1")}
BOTH = {"etc/hosts": "198.51.100.7 gpu01\n127.0.1.1 gpu01"}
FOR_GLOO = {
    "debian": ({}, "eno1"),
    "an alias, in capitals": ({"etc/hosts": "127.0.1.1\tgpu01.example.org GPU01 # installer"}, "eno1"),
    "ipv6": ({"etc/hosts": "::1 localhost gpu01"}, "eno1"),
    "systemd-resolved": ({"etc/nsswitch.conf": "hosts: mymachines resolve [!UNAVAIL=return] files dns"}, "eno1"),
    "it has a real address too": ({**BOTH, "etc/host.conf": "multi on"}, "ib0"),
    "nccl's is named": ({"etc/nccl.conf": "NCCL_SOCKET_IFNAME=ib"}, "ib0"),
    "no default route": (interfaces(eno1=NETWORKS["eno1"], docker0=NETWORKS["docker0"]), "eno1"),
    "nothing tells": (interfaces(**NETWORKS), None),
}
NOT_LOOPBACK = {
    "a real address": named("gpu01", "192.0.2.7"),
    "only the first line counts": BOTH,
    "another name": {"etc/hosts": "127.0.1.1 gpu011 gpu01.example.org # gpu01"},
    "dns comes first": {"etc/nsswitch.conf": "passwd: files\nhosts: dns files"},
}


def read(files, form="plain"):
    with sysroot_of({**DEBIAN, **files}, form) as root:
        return read_network(root, {"os": {"hostname": None}, "rdma": {"ports": []}}, {})


@pytest.mark.parametrize("form", FORMS)
def test_the_interface_for_a_name_that_is_loopback(form):
    found = {kind: read(files, form)["loopback_name"]["interface"] for kind, (files, _) in FOR_GLOO.items()}
    assert found == {kind: interface for kind, (_, interface) in FOR_GLOO.items()}
    assert [kind for kind, files in NOT_LOOPBACK.items() if read(files, form)["loopback_name"]] == []


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("line", ["NCCL_SOCKET_IFNAME=^lo", 'export NCCL_SOCKET_IFNAME="^lo"  # ours'])
def test_a_fixed_list_selects_in_the_kernels_order(form, line):
    assert read({"etc/environment": f"HF_TOKEN=secret\n{line}"}, form)["variables"] == {
        "NCCL_SOCKET_IFNAME": {"source": "/etc/environment", "value": "^lo", "selects": ["eno1", "ib0", "docker0"]}
    }


@given(st.lists(st.tuples(st.integers(0, 2**32 - 1), st.integers(0, 32), st.integers(0, 9999)), max_size=5))
def test_routes_are_read_back_by_their_metric(rows):
    routes = [(IPv4Network((address, length), strict=False), metric) for address, length, metric in rows]
    text = "\n".join(route("eno1", network, metric=metric) for network, metric in routes)
    with sysroot_of({"proc/net/route": text}) as root:
        assert [one.network for one in read_routes(root)] == [row[0] for row in sorted(routes, key=lambda row: row[1])]


@given(st.text())
def test_other_text_in_the_files_changes_nothing(text):
    files = {name: f"{DEBIAN[name]}\n{text}" for name in ("etc/hosts", "proc/net/route")}
    assert read(files)["loopback_name"] == {"address": "127.0.1.1", "interface": "eno1"}


def test_the_nodes_own_addresses():
    local = "".join(f"   |-- {address}\n      /32 host LOCAL\n" for address in ("127.0.0.1", "192.0.2.7", "192.0.2.7"))
    trie = f"Main:\n   |-- 192.0.2.0\n      /24 link UNICAST\n{local}   |-- 192.0.2.255\n      /32 link BROADCAST\n"
    ipv6 = f"20010db8{'0' * 23}7 02 40 00 80  eno1\nfe80{'0' * 27}7 02 40 20 80  eno1\n"
    found = read({**DEBIAN, "proc/net/fib_trie": trie, "proc/net/if_inet6": ipv6})
    assert found[0]["addresses"] == ["192.0.2.7", "2001:db8::7"]
