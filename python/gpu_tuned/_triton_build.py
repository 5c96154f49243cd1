"""Compiles a Triton kernel's configurations on all cores.

Copies of this process fill Triton's cache on the disk. This one then loads from there, into the
kernel's own cache, so that the winner launches the very code that was checked.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterable
from types import SimpleNamespace

from triton.runtime import driver
from triton.runtime.cache import triton_key

from . import _forks
from ._progress import Progress
from ._triton_launch import MISFITS, Failure, Launch


@functools.cache
def hashing() -> threading.Thread:
    """Triton hashes all its own files before a first build or launch. Each copy would again."""
    thread = threading.Thread(target=triton_key)
    thread.start()
    return thread


def _compile_in_copy(launch: Launch) -> str | None:
    # Triton's own driver would ask PyTorch, which refuses in a copy.
    answers = SimpleNamespace(
        get_current_target=lambda: launch.target,
        get_current_device=lambda: launch.device,
        get_current_stream=lambda _: 0,
    )
    driver.set_active(answers)
    try:
        launch.compile()
    except MISFITS as error:
        return str(error)
    return None


class Builds:
    """Those of one kernel. Triton does not remember what fails to compile, so this does."""

    def __init__(self) -> None:
        self._outcomes: dict[str, Failure | None] = {}

    def complete(self, launches: Iterable[Launch], progress: Progress) -> bool:
        """Gives each a kernel or a failure, and says whether any was new."""
        by_code = [(repr((each.device, each.code)), each) for each in launches]
        new = list({code: each for code, each in by_code if code not in self._outcomes}.items())
        hashing().join()
        tasks = [functools.partial(_compile_in_copy, launch) for _, launch in new]
        with contextlib.closing(_forks.run_all(tasks)) as outcomes:
            for done, (index, failure) in enumerate(outcomes, 1):
                code, launch = new[index]
                self._outcomes[code] = failure
                if failure is None:
                    # Both are cached, and here the other builds go on meanwhile.
                    launch.compile()
                    list(launch.effects())
                progress.show("compiling", done, len(new))
        for code, launch in by_code:
            launch.failure = self._outcomes[code]
            if launch.failure is None:
                launch.compile()
        return bool(new)
