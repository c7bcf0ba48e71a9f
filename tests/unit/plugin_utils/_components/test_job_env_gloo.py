import pytest
from support.host_faults import step
from support.host_network import interfaces, named
from support.lab.machines import H100_PAIR

LAN = interfaces("eno1", eno1="192.0.2.0/24")
LOOPBACK = named("gpu01", "127.0.1.1")
UNTOLD = {**LOOPBACK, **interfaces(eno1="192.0.2.0/24", eno2="198.51.100.0/24")}


def gloo(files, facts=None, **settings):
    planned = step("job_env", H100_PAIR, files, facts, **settings)
    return planned.inputs["variables"].get("GLOO_SOCKET_IFNAME", "absent"), [one.id for one in planned.findings]


def test_the_interface_is_named_only_for_a_loopback_name():
    assert gloo({**LAN, **LOOPBACK}) == ("eno1", [])
    assert gloo({**LAN, **named("gpu01", "192.0.2.7")}) == ("absent", [])


@pytest.mark.parametrize("value", ["ib0", None])
@pytest.mark.parametrize("files", [{**LAN, **LOOPBACK}, UNTOLD])
def test_the_users_choice_wins(files, value):
    assert gloo(files, job_env_variables={"GLOO_SOCKET_IFNAME": value}) == (value, [])
    assert gloo({**files, "etc/environment": "GLOO_SOCKET_IFNAME=eno1"}) == ("absent", [])


def test_no_interface_is_guessed():
    assert gloo(UNTOLD) == ("absent", ["hostname_is_loopback"])
    odd = {"host_health.network.loopback_name.interface": "eno1\nexport A=1"}
    assert gloo({**LAN, **LOOPBACK}, odd) == ("absent", ["hostname_is_loopback"])
