"""Telling the person who runs the server from the other accounts on the machine."""

import os
import secrets
import sys
from ipaddress import ip_address
from pathlib import Path

from starlette.requests import HTTPConnection

from vivavoce.files import read_text, staged

_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ESTABLISHED = "01"  # A closed socket is listed as root's, whoever opened it.


def owner_token(folder: Path) -> str:
    """The token that opens what is stored in the folder. Only its owner can read it there."""
    path = folder / ".token"
    if not (path.exists() and read_text(path).strip()):
        with staged(path) as draft:
            draft.touch(0o600)
            draft.write_text(secrets.token_hex(16))
    return read_text(path).strip()


def knows_accounts() -> bool:
    """Whether this system tells which account opened a connection, as Linux does."""
    return _TABLES[0].exists()


def is_own_account(request: HTTPConnection) -> bool:
    """Whether the client is a process of the account that runs the server."""
    # With this header the ASGI server replaces the client's address by the one that it claims.
    if not knows_accounts() or "x-forwarded-for" in request.headers:
        return False
    try:
        ends = [_listed(*request.scope[end]) for end in ("client", "server")]
    except (TypeError, ValueError):  # It is no TCP connection.
        return False
    # An IPv6 socket lists its IPv4 connections with a prefix, as Java's clients do.
    mapped = [_listed("::ffff:0:0", 0)[:24] + end for end in ends]
    for table in filter(Path.exists, _TABLES):
        for row in map(str.split, table.read_text().splitlines()):
            if row[1:3] in (ends, mapped) and row[3] == _ESTABLISHED:
                return int(row[7]) == os.geteuid()
    return False


def _listed(host: str, port: int) -> str:
    """An address as the kernel's tables write it: 32-bit words in the machine's byte order."""
    packed = ip_address(host).packed
    words = (int.from_bytes(packed[i : i + 4], sys.byteorder) for i in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
