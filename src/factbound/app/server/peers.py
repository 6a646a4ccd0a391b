"""Which account is at the other end of a loopback connection. Only Linux tells, through sock_diag(7)."""

import os
import socket
import struct
import sys
from functools import cache

Address = tuple[str, int]

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_ANY_STATE = _NO_COOKIE = 0xFFFFFFFF
_LISTENING = 10
_REQUEST = struct.Struct("=IHH8xBB2xI4s16s16s4xII")  # nlmsghdr and inet_diag_req_v2
_REPLY = struct.Struct("=4xH10xxB62xII")  # of nlmsghdr and inet_diag_msg: type, state, uid and inode


def own_accounts() -> set[int]:
    """The server's, root, and whoever started the server with sudo."""
    caller = os.environ.get("SUDO_UID", "") if os.geteuid() == 0 else ""
    return {os.geteuid(), 0, int(caller) if caller.isdecimal() else 0}


def is_from_own_account(client: Address, server: Address) -> bool:
    """Also true where the system cannot tell, so that the owner is never locked out."""
    if not _kernel_tells():
        return True
    try:
        if (found := _socket_at(client, server)) is None:
            # Either it was reset, or the client is outside this kernel, as Windows is to WSL.
            return _socket_at(server, client) is not None
    except OSError:
        return False
    account, is_open = found
    return is_open and account in own_accounts()  # a closed socket is listed as root's


@cache
def _kernel_tells() -> bool:
    """Whether a socket of this process can be looked up. A sandbox may lack the interface."""
    try:
        with socket.create_server(("127.0.0.1", 0)) as own:
            found = _look_up(own.getsockname(), ("0.0.0.0", 0))
            return found is not None and found[1] == os.geteuid()
    except OSError:
        return False


def _socket_at(near: Address, far: Address) -> tuple[int, bool] | None:
    """The account of the connection's end at `near`, and whether a process still holds it."""
    found = _look_up(near, far)
    return (found[1], found[2] != 0) if found and found[0] != _LISTENING else None


def _look_up(near: Address, far: Address) -> tuple[int, int, int] | None:
    """One socket's state, account and inode. It costs microseconds, and /proc/net/tcp milliseconds."""
    if sys.platform != "linux":
        return None
    family = socket.AF_INET6 if ":" in near[0] else socket.AF_INET
    header = (_REQUEST.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, family, socket.IPPROTO_TCP, _ANY_STATE)
    hosts = (socket.inet_pton(family, host) for host, _ in (near, far))
    request = _REQUEST.pack(*header, struct.pack("!HH", near[1], far[1]), *hosts, _NO_COOKIE, _NO_COOKIE)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(request)
        reply = kernel.recv(4096, socket.MSG_DONTWAIT)
    kind, state, account, inode = _REPLY.unpack_from(reply.ljust(_REPLY.size, b"\0"))
    return (state, account, inode) if kind == _SOCK_DIAG_BY_FAMILY else None
