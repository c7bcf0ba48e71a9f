"""The files of a host's IP network, firewall and shared memory, as the kernel and the packages write them."""

import struct
from ipaddress import IPv4Address, IPv4Network

UFW = {
    "etc/ufw/ufw.conf": "# Set to yes to start on boot.\nENABLED=yes\nLOGLEVEL=low",
    "etc/default/ufw": 'IPV6=yes\nDEFAULT_INPUT_POLICY="DROP"\nDEFAULT_OUTPUT_POLICY="ACCEPT"',
    "etc/ufw/before.rules": "-A ufw-before-input -i lo -j ACCEPT\n"
    "-A ufw-before-input -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT\n"
    "-A ufw-before-input -p icmp --icmp-type echo-request -j ACCEPT",
}


def ufw(*rules):
    """It admits SSH, and what the rules add."""
    lines = (f"-A ufw-user-input {rule} -j ACCEPT" for rule in ("-p tcp --dport 22", *rules))
    return {**UFW, "etc/ufw/user.rules": "\n".join(["*filter", ":ufw-user-input - [0:0]", *lines, "COMMIT"])}


def shm(mib, mode="rw"):
    return {
        "proc/mounts": f"tmpfs /dev tmpfs rw,size=65536k 0 0\nshm /dev/shm tmpfs {mode},nosuid,size={mib << 10}k 0 0"
    }


def route(interface, network, gateway="0.0.0.0", metric=0):
    network = IPv4Network(network)
    to, via, mask = (
        f"{struct.unpack('=I', address.packed)[0]:08X}"
        for address in (network.network_address, IPv4Address(gateway), network.netmask)
    )
    return f"{interface}\t{to}\t{via}\t0001\t0\t0\t{metric}\t{mask}\t0\t0\t0"


def interfaces(default=None, **networks):
    """Loopback, and then these interfaces, each on its network or on none. default has the default route."""
    routes = [route(name, network) for name, network in networks.items() if network]
    if default:
        routes.insert(0, route(default, "0.0.0.0/0", IPv4Network(networks[default])[1], 100))
    header = "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT"
    indexes = {f"sys/class/net/{name}/ifindex": index for index, name in enumerate(("lo", *networks), start=1)}
    return {**indexes, "proc/net/route": "\n".join([header, *routes])}


def named(name, address):
    return {"proc/sys/kernel/hostname": name, "etc/hosts": f"127.0.0.1 localhost\n{address} {name}"}


def mtus(*values):
    return {f"sys/class/net/eth{number}/mtu": mtu for number, mtu in enumerate(values)}


def ipv4_gid(device, address, interface):
    """At index 3, in its RoCE v2 form."""
    port, digits = f"sys/class/infiniband/{device}/ports/1", IPv4Address(address).packed.hex()
    gid = f"0000:0000:0000:0000:0000:ffff:{digits[:4]}:{digits[4:]}"
    return {f"{port}/gids/3": gid, f"{port}/gid_attrs/types/3": "RoCE v2", f"{port}/gid_attrs/ndevs/3": interface}
