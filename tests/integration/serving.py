"""What the tests of the front process share."""

import re
import time
from pathlib import Path

import pytest

from harness import VarlinkError, scripted, tune_parameters, wait_for


def start_tune(daemon, request=None, uid=None, digest=None, **options):
    """Sends a Tune that asks for progress, and returns its connection."""
    connection = daemon.connect(uid)
    parameters = tune_parameters(request or scripted(), **options)
    connection.send("Tune", {**parameters, "digest": digest}, more=True)
    return connection


def finish(connection):
    """The result of the call on this connection, which is then closed."""
    with connection:
        return list(connection.replies())[-1].get("result")


def tune_as(daemon, digest, request=None, uid=None, **options):
    return finish(start_tune(daemon, request, uid, digest, **options))


def jobs(daemon):
    return daemon.call("Jobs", all=True)["jobs"]


def wait_for_jobs(daemon, running, queued=0):
    """Waits until so many jobs have a GPU and so many wait for one. Returns them all."""

    def settled():
        found = jobs(daemon)
        on_gpu = sum("uuid" in job for job in found)
        waiting = sum(job["phase"] == "queued" for job in found)
        started = metrics(daemon)["runners_started_total"] >= len(found)
        fits = (on_gpu, waiting, len(found)) == (running, queued, running + queued)
        return fits and started and [found]

    return wait_for(settled, f"{running} running and {queued} queued jobs")[0]


def status(daemon, uid=None):
    return daemon.call("Status", uid)["status"]


def metrics(daemon):
    lines = daemon.call("Metrics")["text"].splitlines()
    samples = (line.removeprefix("gpu_tuned_").rsplit(" ", 1) for line in lines if line[0] != "#")
    return {name: float(value) for name, value in samples}


def gpu_held(daemon):
    """For how many seconds jobs have held each GPU, by its UUID, in the service's order."""
    samples = metrics(daemon).items()
    return {name.split('"')[1]: held for name, held in samples if name.startswith("gpu_held")}


def outcomes(daemon):
    """How many jobs have ended in each way, without the zeros."""
    pairs = (
        (re.fullmatch(r'jobs_total\{outcome="(\w+)"\}', k), v) for k, v in metrics(daemon).items()
    )
    return {match[1]: int(count) for match, count in pairs if match and count}


def refusal(name, action, *arguments, **keywords):
    """The error with this name that the action must raise."""
    with pytest.raises(VarlinkError) as caught:
        action(*arguments, **keywords)
    assert caught.value.name.rpartition(".")[2] == name, caught.value
    return caught.value


def takes_payload(daemon, size, uid=None):
    """Whether a payload of this size gets as far as its method."""
    with pytest.raises(VarlinkError) as caught:
        daemon.call("Supply", uid, bytes(size), job=0, id=0)
    assert caught.value.name == "NotFound" or "user_bytes" in caught.value.message
    return caught.value.name == "NotFound"


def resident_kib(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def peak_kib(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def is_sanitized(pid):
    return "libasan" in Path(f"/proc/{pid}/maps").read_text()


def seconds(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start
