"""Varlink calls to a daemon that may be missing, dead or stuck."""

from __future__ import annotations

import ctypes
import json
import math
import os
import socket
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ._errors import BadRequest, TimedOut, TuneError, Unavailable

SYSTEM_SOCKET = "/run/gpu-tuned/socket"
# A job can be silent for long. The daemon is then probed, and is stuck if it ignores that too.
QUIET_S, PATIENCE_S = 0.75, 2.25
# However short the caller's timeout, handing a job over may take this long.
HANDOVER_S = 0.25

_ERRORS = {"io.gputuned.BadRequest": BadRequest, "io.gputuned.Unavailable": Unavailable}

# A Python that was built against an old libc, as conda-forge's is, lacks memfd_create and seals.
_libc = ctypes.CDLL(None, use_errno=True)
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SHRINK, _F_SEAL_GROW, _F_SEAL_WRITE = 1033, 2, 4, 8


class Silent(Unavailable):
    """A daemon is there, but has not answered."""


class Snapshot(NamedTuple):
    """What Attach takes."""

    descriptor: int
    size: int


def socket_path(given: str | os.PathLike[str] | None) -> str:
    return os.fspath(given or os.environ.get("GPU_TUNED_SOCKET") or SYSTEM_SOCKET)


def _checked(status: int) -> int:
    if status < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return status


def sealed_file(parts: Iterable[memoryview]) -> int:
    fd = _checked(_libc.memfd_create(b"gpu-tuned", _MFD_CLOEXEC | _MFD_ALLOW_SEALING))
    try:
        with open(fd, "wb", closefd=False) as file:
            file.writelines(parts)
        _checked(_libc.fcntl(fd, _F_ADD_SEALS, _F_SEAL_SHRINK | _F_SEAL_GROW | _F_SEAL_WRITE))
    except BaseException:
        os.close(fd)
        raise
    return fd


def _connect(link: socket.socket, path: str, deadline: float) -> None:
    """Goes through a descriptor, since an address holds only 107 bytes of a path."""
    link.settimeout(max(deadline - time.monotonic(), 0.001))
    fd = os.open(path, os.O_PATH | os.O_CLOEXEC)
    try:
        while True:
            try:
                return link.connect(path if len(os.fsencode(path)) < 108 else f"/proc/self/fd/{fd}")
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise socket.timeout from None
                time.sleep(0.005)
    finally:
        os.close(fd)


def _send(link: socket.socket, message: Any, fds: list[int], deadline: float) -> None:
    data = json.dumps(message, allow_nan=False).encode() + b"\0"
    link.settimeout(max(deadline - time.monotonic(), 0.001))
    try:
        link.sendall(data[socket.send_fds(link, [data], fds) :])
    except ConnectionError:
        pass  # A daemon that refuses a call may close first. Its reason is there to be read.


def _is_alive(path: str, deadline: float) -> bool:
    with socket.socket(socket.AF_UNIX) as link:
        try:
            _connect(link, path, deadline)
            _send(link, {"method": "org.varlink.service.GetInfo"}, [], deadline)
            return bool(link.recv(4096))
        except OSError:
            return False


def _read(link: socket.socket, path: str, deadline: float) -> bytes:
    alive = True
    while True:
        link.settimeout(max(min(QUIET_S * alive, deadline - time.monotonic()), 0.001))
        try:
            return link.recv(1 << 16)
        except socket.timeout:
            if not alive or time.monotonic() >= deadline:
                raise
        alive = _is_alive(path, min(deadline, time.monotonic() + PATIENCE_S))


def _parameters(reply: dict[str, Any]) -> dict[str, Any]:
    parameters: dict[str, Any] = reply.get("parameters") or {}
    if "error" in reply:
        message = parameters.get("message", f"the daemon answered {reply['error']} {parameters}")
        raise _ERRORS.get(reply["error"], TuneError)(message)
    return parameters


def _last_reply(
    link: socket.socket,
    path: str,
    deadline: float,
    handover: float,
    on_reply: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    accepted, pending = False, bytearray()
    while not (accepted and time.monotonic() >= deadline):
        try:
            data = _read(link, path, deadline if accepted else handover)
        except socket.timeout:
            if accepted and time.monotonic() >= deadline:
                break
            raise
        if not data:
            raise Unavailable("the daemon went away before it answered")
        pending += data
        if b"\0" in data:
            *messages, pending = pending.split(b"\0")
            for reply in map(json.loads, messages):
                if not reply.get("continues"):
                    return _parameters(reply)
                accepted = True
                if on_reply:
                    on_reply(_parameters(reply))
    raise TimedOut("the time is up, and the job goes on alone")


def call(
    path: str,
    method: str,
    parameters: dict[str, Any],
    deadline: float = math.inf,
    payload: int | None = None,
    snapshot: Snapshot | None = None,
    on_reply: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """The parameters of the last reply. `on_reply` gets the others. `deadline` is a monotonic()."""
    message = {"method": f"io.gputuned.{method}", "parameters": parameters}
    now = time.monotonic()
    handover = max(deadline, now + HANDOVER_S)
    with socket.socket(socket.AF_UNIX) as link:
        try:
            fds = [] if payload is None else [payload]
            more = {"more": True} if method == "Tune" else {}
            soon = min(handover, now + PATIENCE_S)
            _connect(link, path, soon)
            if snapshot:
                attach = {"method": "io.gputuned.Attach", "parameters": {"bytes": snapshot.size}}
                _send(link, attach, [snapshot.descriptor], soon)
                _last_reply(link, path, deadline, handover)
                soon = min(handover, time.monotonic() + PATIENCE_S)
            _send(link, {**message, **more}, fds, soon)
            return _last_reply(link, path, deadline, handover, on_reply)
        except socket.timeout:
            raise Silent(f"the daemon at {path} does not answer") from None
        except OSError as error:
            raise Unavailable(
                f"cannot reach a daemon at {path}: {error.strerror}. "
                "Start the service with `systemctl start gpu-tuned.socket`. Without one, keep "
                "`tunectl --local serve` running, and set GPU_TUNED_SOCKET to the path it prints."
            ) from None
