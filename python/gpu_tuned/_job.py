"""One request's dealings with a daemon: the stored result, or else a new one."""

from __future__ import annotations

import contextlib
import hashlib
import json
import math
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy

from . import _wire
from ._errors import BadRequest, NotStored, TimedOut
from ._memory import Memory
from ._progress import Progress
from ._snapshot import snapshot_of


@dataclass(frozen=True)
class Options:
    """How to tune. None of this is part of a result's key."""

    force: bool = False  # measure again, even if a result is stored
    exhaustive: bool = False  # skip no parameter combination
    budget: int | None = None  # the most combinations to try
    time_s: float | None = None  # the longest that the search may take
    timeout_s: float | None = None  # then raise TimedOut, and leave the job running
    device: str | None = None  # a GPU's UUID; by default the current GPU
    socket: str | os.PathLike[str] | None = None  # by default $GPU_TUNED_SOCKET, or the system's
    lookup_only: bool = False  # never measure: raise NotStored unless a result is stored

    def __post_init__(self) -> None:
        if self.lookup_only and self.force:
            raise BadRequest("lookup_only never measures, so it cannot go with force")


def _plain(value: Any) -> Any:
    """For json: NumPy's numbers and arrays, and ranges."""
    if isinstance(value, (numpy.generic, numpy.ndarray)):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be part of a request")


def _with_ranges(request: Mapping[str, Any]) -> Mapping[str, Any]:
    """A range() of sizes stays a range, where any other becomes a list."""
    problem = request.get("problem")
    if not isinstance(problem, Mapping):
        return request
    spans = {
        name: {"from": value.start, "to": value.stop - 1, "step": value.step}
        for name, value in problem.items()
        if isinstance(value, range)
    }
    return {**request, "problem": {**problem, **spans}}


def _pack(roles: dict[str, Mapping[str, Any]]) -> tuple[list[dict[str, Any]], list[memoryview]]:
    files, parts, offset = [], [], 0
    for role, contents in roles.items():
        for name, content in contents.items():
            part = memoryview(content.encode() if isinstance(content, str) else content).cast("B")
            files.append({"name": name, "role": role, "offset": offset, "size": len(part)})
            padding = memoryview(bytes(-len(part) % 64))
            parts += [part, padding]
            offset += len(part) + len(padding)
    return files, parts


class Parcel:
    """A request with all that it names. `roles` has the files of each role, by their names."""

    def __init__(
        self,
        request: Mapping[str, Any],
        roles: dict[str, Mapping[str, Any]],
        memory: Memory | None = None,
    ) -> None:
        try:
            self.text = json.dumps(_with_ranges(request), default=_plain, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise BadRequest(str(error)) from None
        self.files, self.parts = _pack(roles)
        self.memory = memory

    def digest(self) -> str:
        """It covers the files, and not what `memory` holds."""
        opening = json.dumps(["python", self.text, self.files]).encode()
        digest = hashlib.blake2b(opening, digest_size=32)
        for part in self.parts:
            digest.update(part)
        return digest.hexdigest()


def _job_options(options: Options) -> dict[str, Any]:
    if options.lookup_only:
        return {"summary": True, "mode": "lookup"}
    chosen = {
        "summary": True,
        "force": options.force,
        "exhaustive": options.exhaustive,
        "budget": options.budget,
        "time_s": options.time_s,
        "detach": options.timeout_s is not None,
    }
    return {name: value for name, value in chosen.items() if value is not None}


class Job:
    """Its `timeout_s` runs from when it is made."""

    def __init__(self, socket: str, digest: str, device: str, options: Options) -> None:
        self.socket, self._digest, self._device, self._options = socket, digest, device, options
        waits = options.timeout_s
        self._deadline = math.inf if waits is None else time.monotonic() + waits
        self.looks_up = options.lookup_only or not (options.force or options.exhaustive)

    def _look_up(self, settled: bool, deadline: float) -> dict[str, Any] | None:
        call = {"digest": self._digest, "device": self._device, "settled": settled}
        return _wire.call(self.socket, "Lookup", call, deadline).get("result")

    def any_stored(self) -> dict[str, Any] | None:
        """A partial result too, whatever the options. It hardly waits."""
        return self._look_up(settled=False, deadline=time.monotonic())

    def stored(self) -> dict[str, Any] | None:
        """The result that the digest alone leads to, or None where it takes run() to tell."""
        options = self._options
        if not self.looks_up:
            return None
        try:
            return self._look_up(not options.lookup_only, self._deadline)
        except _wire.Silent:
            # A daemon that has not answered by the deadline may only be starting. It is still
            # handed the job, so that a later call finds a result.
            if options.lookup_only or time.monotonic() < self._deadline:
                raise
            return None

    def run(self, parcel: Parcel, progress: Progress, **overrides: Any) -> dict[str, Any]:
        """`overrides` are options of Tune."""
        call = {
            "request": json.loads(parcel.text),
            "files": parcel.files,
            "payload": True,
            "digest": self._digest,
            "options": {**_job_options(self._options), "device": self._device, **overrides},
        }
        with contextlib.ExitStack() as held:
            snapshot = None
            if parcel.memory and not self._options.lookup_only:
                snapshot = held.enter_context(snapshot_of(parcel.memory))
            payload = _wire.sealed_file(parcel.parts)
            held.callback(os.close, payload)
            try:
                reply = _wire.call(
                    self.socket, "Tune", call, self._deadline, payload, snapshot, progress.hear
                )
            except TimedOut:
                if not self._options.lookup_only:
                    raise
                late = "no result was found in time for this request on this GPU"
                raise NotStored(late) from None
        if not reply.get("result"):
            raise NotStored("no result is stored for this request on this GPU")
        return dict(reply["result"])
