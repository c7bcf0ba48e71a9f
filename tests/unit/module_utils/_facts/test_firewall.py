from pathlib import Path

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.firewall import read_firewall
from hypothesis import given
from hypothesis import strategies as st
from support.host_network import ufw
from support.saved_files import FORMS, sysroot_of

RANGE = "proc/sys/net/ipv4/ip_local_port_range"
PACKAGED = {"var/lib/dpkg/info/ufw.list": "", "run/systemd/system/x": ""}
ENABLED = {"etc/systemd/system/multi-user.target.wants/ufw.service": "[Unit]"}
ZONE = '<?xml version="1.0"?>\n<zone{}>\n  <service name="ssh"/>\n  {}\n</zone>'.format
FIREWALLD = {
    "run/systemd/units/invocation:firewalld.service": Path("0123"),
    "etc/firewalld/firewalld.conf": "DefaultZone=public",
    "usr/lib/firewalld/zones/public.xml": ZONE("", ""),
    "usr/lib/firewalld/zones/trusted.xml": ZONE(' target="ACCEPT"', ""),
}
PUBLIC = "etc/firewalld/zones/public.xml"
CLOSED = {
    "only ssh": ufw(),
    "the launcher's port": ufw("-p tcp -s 192.0.2.0/24 --dport 29500"),
    "only udp": ufw("-p udp -m multiport --dports 1024:65535"),
    "only containers": ufw("-i docker0"),
    "enabled unit": {**ufw(), **PACKAGED, **ENABLED},
    "firewalld": FIREWALLD,
    "firewalld's rule in a comment": {**FIREWALLD, PUBLIC: ZONE("", "<!-- <rule><accept/></rule> -->")},
    "docker's zone": {**FIREWALLD, "etc/firewalld/zones/docker.xml": ZONE(' target="ACCEPT"', "")},
}
OPEN = {
    "no firewall": {},
    "ufw is off": {**ufw(), "etc/ufw/ufw.conf": "ENABLED=no"},
    "it accepts": {**ufw(), "etc/default/ufw": "DEFAULT_INPUT_POLICY='ACCEPT'"},
    "a subnet": ufw("-s 192.0.2.0/24"),
    "an interface": ufw("-i bond0"),
    "a narrowed range": {**ufw("-p tcp -m multiport --dports 50000:51000"), RANGE: "50000\t51000"},
    "a rule by hand": {**ufw(), "etc/ufw/before.rules": "-A ufw-before-input -s 10.0.0.0/8 -j ACCEPT"},
    "disabled or removed": {**ufw(), **PACKAGED},
    "masked": {**ufw(), **PACKAGED, **ENABLED, "etc/systemd/system/ufw.service": Path("/dev/null")},
    "firewalld is stopped": {name: text for name, text in FIREWALLD.items() if not name.startswith("run")},
    "trusted by default": {**FIREWALLD, "etc/firewalld/firewalld.conf": "DefaultZone=trusted"},
    "trusted sources": {**FIREWALLD, "etc/firewalld/zones/trusted.xml": ZONE(" target='ACCEPT'", "<source/>")},
    "trusted connection": {**FIREWALLD, "etc/NetworkManager/system-connections/a": "[connection]\nzone=trusted"},
    "firewalld's ports": {**FIREWALLD, PUBLIC: ZONE("", '<port port="1025-65535" protocol="tcp"/>')},
}


def read(files, form="plain"):
    with sysroot_of(files, form) as root:
        return read_firewall(root, {})


@pytest.mark.parametrize("form", FORMS)
def test_which_firewalls_refuse_jobs(form):
    assert [kind for kind, files in {**CLOSED, **OPEN}.items() if read(files, form)] == list(CLOSED)


def test_rules_that_only_root_may_read_are_not_judged(monkeypatch):
    unknown = {}
    with sysroot_of(ufw()) as root:
        monkeypatch.setattr(root, "denied", lambda path: path == "/etc/ufw/user.rules")
        assert read_firewall(root, unknown) is None
    assert unknown["host_health.firewall"].startswith("/etc/ufw/user.rules")


@given(st.lists(st.tuples(st.integers(95, 125), st.integers(0, 12)), max_size=6))
def test_it_is_open_when_the_rules_together_admit_every_ephemeral_port(spans):
    rules = [f"-p tcp -m multiport --dports {first}:{first + more}" for first, more in spans]
    admitted = {port for first, more in spans for port in range(first, first + more + 1)}
    assert (read({**ufw(*rules), RANGE: "100\t110"}) is None) == admitted.issuperset(range(100, 111))


@given(st.text())
def test_text_that_is_no_rule_admits_nobody(text):
    assert read({**ufw(), "etc/ufw/user.rules": text})["name"] == "ufw"
