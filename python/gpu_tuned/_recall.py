"""Results for kernels that tune themselves, found by a name that costs no compiling or copying.

Starting a private daemon takes far longer than a stored answer should. So what one has answered is
also kept as a *note*, a file in the user's cache. A service is always asked itself.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import tempfile
import time
from collections.abc import Callable
from ctypes import c_int
from pathlib import Path
from typing import Any

from . import _cuda, _wire
from ._daemon import socket_or_private
from ._errors import NotStored, TimedOut, TuneError, Unavailable, warn
from ._job import Job, Options

Result = dict[str, Any]

LOOK_AGAIN_S = 1.0


class Capturing(TuneError):
    def __init__(self) -> None:
        super().__init__("a graph is being captured. Call it once before the capture")


class Awaited:
    """A result that a daemon may yet get, from a job that goes on or from another process."""

    def __init__(self, job: Job, keep: Callable[[Result], None]) -> None:
        self.socket, self._job, self._keep = job.socket, job, keep
        self._asked = time.monotonic()

    def arrived(self) -> Result | None:
        """Cheap enough for every launch."""
        if time.monotonic() < self._asked + LOOK_AGAIN_S:
            return None
        result = None
        with contextlib.suppress(TuneError):
            result = self._job.any_stored()
        self._asked = time.monotonic()
        if not result:
            return None
        self._keep(result)
        return {**result, "cached": True}


class NotYet(TuneError):
    def __init__(self, cause: TuneError, awaited: Awaited) -> None:
        super().__init__(f"{cause}. A later call takes the result, once there is one")
        self.awaited = awaited


def _note_path(digest: str, gpu: _cuda.Gpu) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    cuda = _cuda.get(c_int, "cuDriverGetVersion")
    return cache / "gpu-tuned" / "notes" / f"{gpu.uuid}-{cuda}" / digest


def _read_note(path: Path) -> Result | None:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError):
        return None


def _write_note(path: Path, result: Result) -> None:
    """Without it, the next process only waits for a daemon."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            json.dump({key: value for key, value in result.items() if key != "candidates"}, file)
        os.replace(file.name, path)


def recall(
    name: object,
    gpu: _cuda.Gpu,
    stream: int,
    options: Options,
    measure: Callable[[Job], Result],
    meanwhile: Callable[[], object] | None = None,
) -> tuple[Result, str]:
    """The result that the repr() of `name` stands for, and the socket of its daemon.

    `measure` runs the job if none is stored. `meanwhile` is work that it will need, to be done
    while a private daemon starts.
    """
    digest = hashlib.blake2b(repr(name).encode(), digest_size=32).hexdigest()
    service = _wire.socket_path(options.socket)
    job, note = Job(service, digest, gpu.uuid, options), _note_path(digest, gpu)
    served = False
    try:
        stored, served = job.stored(), job.looks_up
    except Unavailable:
        if service != _wire.SYSTEM_SOCKET:
            raise
        stored = _read_note(note)
    if not stored and not served:
        with gpu.entered():
            # A note that cannot be read still tells of a stored result.
            idle = note.exists() or _cuda.is_capturing(stream)
        socket = socket_or_private(service if options.socket else None, None if idle else meanwhile)
        job = Job(socket, digest, gpu.uuid, options)
        stored = job.stored()

    def keep(result: Result) -> None:
        settled = not result["disturbed"] and result["search"]["effort"] != "partial"
        if settled and job.socket != service:
            _write_note(note, result)

    if stored:
        result = {**stored, "cached": True}
    else:
        with gpu.entered():
            if _cuda.is_capturing(stream):
                raise Capturing
            try:
                result = measure(job)
            except (NotStored, TimedOut, _wire.Silent) as error:
                if isinstance(error, _wire.Silent) and options.timeout_s is None:
                    raise  # It is stuck, and not merely late.
                raise NotYet(error, Awaited(job, keep)) from None
    keep(result)
    return result, job.socket


class Apology:
    """Says once that a kernel runs untuned."""

    def __init__(self, kernel: str) -> None:
        self._kernel = kernel
        self._made: set[bool] = set()

    def make(self, cause: Exception) -> None:
        # What passes must not hide a lasting cause.
        passing = isinstance(cause, (Capturing, NotYet))
        if passing not in self._made:
            self._made.add(passing)
            why = cause if isinstance(cause, TuneError) else repr(cause)
            warn(f"{self._kernel} runs on its first configuration, untuned: {why}")
