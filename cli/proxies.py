"""The proxies whose X-Forwarded-For is believed."""

import os
import sys
from ipaddress import IPv4Address
from pathlib import Path


def trusted_proxies(routes: Path = Path("/proc/net/route")) -> list[str]:
    """FORWARDED_ALLOW_IPS. In it, `gateway` stands for the default gateway, which in a container is its host."""
    named = [each.strip() for each in os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1").split(",")]
    return [address for each in named for address in (_gateways(routes) if each == "gateway" else [each])]


def _gateways(routes: Path) -> list[str]:
    rows = map(str.split, routes.read_text().splitlines()[1:])
    numbers = (int(gateway, 16) for _, destination, gateway, *_ in rows if int(destination, 16) == 0)
    return [str(IPv4Address(number.to_bytes(4, sys.byteorder))) for number in numbers]
