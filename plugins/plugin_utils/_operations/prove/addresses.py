"""The address at which other nodes meet a node."""

from __future__ import annotations

import ipaddress

from ..._model.validation import Malformed

SETTING = "gpufabric_fabric_address"


def reachable(text: str) -> str:
    """Raises Malformed."""
    try:
        address = ipaddress.IPv4Address(text)
    except ipaddress.AddressValueError:
        raise Malformed(f"is {text!a:.60}, and should be an IPv4 address", "address") from None
    if (
        address.is_loopback
        or address.is_link_local
        or address.is_multicast
        or address.is_unspecified
        or address.is_reserved
    ):
        raise Malformed(f"is {address}, which other nodes cannot reach; set {SETTING}", "address")
    return str(address)
