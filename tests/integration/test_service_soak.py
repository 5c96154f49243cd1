"""Long runs. They are short unless GPU_TUNED_FULL=1."""

import contextlib
import itertools
import os
import random
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from serving import descriptors, is_sanitized, jobs, outcomes, resident_kib, start_tune, status

from harness import VarlinkError, is_running, rounds, scripted, wait_for
from harness.programs import TUNED_US, launcher, plain, record, run


def processes_of(daemon):
    """Every process that was given this daemon's store, whoever its parent is now."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if bytes(daemon.db) in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                found.append(int(pid))
    return found


def tune_until(stop, daemon, sizes, answered, failures):
    while not stop.is_set():
        n = next(sizes)
        try:
            with start_tune(daemon, scripted(n=n), digest=str(n)) as connection:
                replies = iter(connection.receive, None)
                last = next((reply for reply in replies if not reply.get("continues")), None)
        except OSError:
            return
        if last is None:
            return
        if "error" in last:
            failures.append(VarlinkError(last))
        else:
            answered[n] = last["parameters"]["result"]


def record_until(stop, daemon, digests):
    """Whatever becomes of the daemon, the program's output stays its own."""
    while not stop.is_set():
        assert record(daemon, launcher(), "--force", status=None).digests == digests


def test_kills_at_random_moments_lose_no_answer_and_leave_no_orphan(daemon):
    chance, sizes, answered, failures = random.Random(1), itertools.count(2), {}, []
    began = time.monotonic()
    daemon.tune_raw(scripted(n=1))
    job_s = time.monotonic() - began
    digests = plain(daemon.site, launcher()).digests
    began = time.monotonic()
    record(daemon, launcher())
    job_s = max(job_s, (time.monotonic() - began) / 2)
    for _ in range(rounds(200, 8)):
        stop = threading.Event()
        with ThreadPoolExecutor(3) as pool:
            work = [pool.submit(tune_until, stop, daemon, sizes, answered, failures) for _ in "ab"]
            work.append(pool.submit(record_until, stop, daemon, digests))
            time.sleep(chance.uniform(0, 3 * job_s))
            family = daemon.children()
            victim = chance.choice(family) if family and chance.random() < 0.5 else daemon.pid
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
            stop.set()
        for task in work:
            task.result()
        if victim == daemon.pid:
            daemon.process.wait()
            wait_for(lambda: not processes_of(daemon), "the orphans to end")
            wait_for(lambda: not any(map(is_running, family)))  # noqa: B023
            daemon.start()
    print(f"{len(answered)} answers")
    assert answered and not failures
    assert status(daemon.restart())["can_tune"]
    for n, result in answered.items():
        assert daemon.call("Lookup", digest=str(n))["result"]["best"] == result["best"]
        assert daemon.call("Show", id=result["id"])["result"]["candidates"] == result["candidates"]
    tuned = run(daemon, launcher())
    assert (tuned.digests, tuned.us) == (digests, [TUNED_US])
    assert daemon.stop() == 0
    with contextlib.closing(sqlite3.connect(daemon.db)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def run_job(daemon, number):
    """Mostly a plain job. Some are recorded, some fail, and some lose their client."""
    if number % 50 == 1:
        assert record(daemon, launcher(), "--force").kernel["speedup"] > 1
        return
    request = scripted(n=1 + number % 50, blocks=(32, 64))
    if number % 20 == 7:
        request["kernel"]["name"] = "absent"
    # Requests and digests repeat: a growing store would fill SQLite's cache, and look like a leak.
    with start_tune(daemon, request, digest=str(number % 100), force=True) as connection:
        if number % 20 == 13:
            connection.receive()
            return
        with contextlib.suppress(VarlinkError):
            list(connection.replies())


def test_many_jobs_leave_memory_and_descriptors_flat(site):
    # The sanitizer's quarantine would look like growth.
    small = "exitcode=99:quarantine_size_mb=1:thread_local_quarantine_size_kb=16"
    daemon = site.daemon({"worker_idle_s": 3600}, env={"ASAN_OPTIONS": small})
    total = rounds(10000, 100)

    def run_all(numbers):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda number: run_job(daemon, number), numbers))
        wait_for(lambda: not jobs(daemon))
        run_job(daemon, 0)
        wait_for(lambda: len(daemon.children()) == 1)
        return resident_kib(daemon.pid), descriptors(daemon.pid)

    early = run_all(range(total // 5))
    late = run_all(range(total // 5, total))
    print(f"KiB and descriptors after {total // 5} jobs: {early}, after {total}: {late}")
    assert outcomes(daemon)["tuned"] >= 0.85 * total
    assert outcomes(daemon)["failed"] == total // 20
    wait_for(lambda: descriptors(daemon.pid) <= early[1], "the descriptors to be closed", 10)
    if is_sanitized(daemon.pid):
        assert late[0] < early[0] + 16 * 1024
    else:
        assert late[0] < early[0] + 1024
        wait_for(lambda: resident_kib(daemon.pid) < 15000, "the idle daemon to fit 15 MB", 10)
