"""A store whose disk is full, or whose file has gone."""

import contextlib
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from serving import gpu_held, metrics, status

from harness import scripted
from harness.records import archive, exported, load, record


@contextlib.contextmanager
def small_disk(site, folder):
    """Mounts 12 MiB on the folder, for a process that stays, in a namespace of its own.

    Yields the folder as others reach it, and what makes a child see it.
    """
    script = 'mount -t tmpfs -o size=12m none "$0" && echo mounted && exec cat'
    holder = site.spawn(["unshare", "--mount", "sh", "-c", script, folder], stdin=subprocess.PIPE)
    if holder.stdout.readline() != "mounted\n":
        pytest.skip("cannot mount a file system here")
    yield Path(f"/proc/{holder.pid}/root{folder}"), ["nsenter", "--mount", "--target", holder.pid]


def fill_up(folder):
    with contextlib.suppress(OSError), open(folder / "filler", "ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))
    assert shutil.disk_usage(folder).free == 0


@pytest.mark.root
@pytest.mark.parametrize("journal", ["wal", "rollback"])
def test_forget_and_gc_work_on_a_full_disk_and_make_room(site, journal):
    daemon = site.daemon(env={"GPU_TUNED_JOURNAL": journal}, start=False)
    with small_disk(site, daemon.db.parent) as (disk, daemon.launcher):
        load(daemon.start(), map(record, range(1000)))
        daemon.stop()
        fill_up(disk)
        ids = [row["id"] for row in daemon.start().json("list", "--limit", "10")]
        more = archive(map(record, range(1000, 1100)))
        assert "is full" in daemon.tunectl("import", "-", input=more, status=1).stderr
        fill_up(disk)
        daemon.tunectl("forget", *ids)
        fill_up(disk)
        assert len(daemon.json("gc", "--older-than", "1d")["ids"]) == 990
        assert daemon.json("import", "-", input=more)["added"] == 100
        assert "problem" not in status(daemon)["store"]


@pytest.mark.root
def test_imports_that_fill_the_disk_are_whole_or_absent_and_can_be_collected(site):
    daemon = site.daemon(start=False)
    with small_disk(site, daemon.db.parent) as (disk, daemon.launcher):
        (disk / "filler").write_bytes(bytes(4 << 20))
        daemon.start()
        count = 0
        for size in 300, 60:
            while True:
                text = archive(map(record, range(count, count + size)))
                if (done := daemon.tunectl("import", "-", input=text, status=None)).returncode:
                    break
                count += size
            assert "is full" in done.stderr and status(daemon)["store"]["results"] == count
        assert len(daemon.json("gc", "--older-than", "1d")["ids"]) == count > 300
        assert shutil.disk_usage(disk).free > 1 << 20


@pytest.mark.root
def test_no_search_starts_while_the_disk_is_known_to_be_full(site):
    daemon = site.daemon(start=False)
    with small_disk(site, daemon.db.parent) as (disk, daemon.launcher):
        daemon.start().tune(scripted())
        fill_up(disk)
        request = site.write_request(scripted(n=7))
        assert "is full" in daemon.tunectl("tune", request, status=1).stderr
        before = gpu_held(daemon)
        assert "is full" in daemon.tunectl("tune", request, status=1).stderr
        assert gpu_held(daemon) == before and daemon.tune(scripted())["cached"]
        (disk / "filler").unlink()
        assert daemon.tune(request)["verified"]


def test_a_store_that_was_emptied_in_place_takes_no_result(site, daemon):
    daemon.tune(scripted())
    os.truncate(daemon.db, 0)
    assert "emptied" in daemon.tunectl("tune", site.write_request(scripted(n=7)), status=1).stderr


def test_forget_and_gc_work_at_a_limit_on_file_size(daemon):
    load(daemon, map(record, range(100)))
    log = daemon.db.with_name("store.db-wal")
    limit = max(log.stat().st_size, status(daemon)["store"]["file_bytes"])
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (limit, limit))
    daemon.tunectl("forget", *(row["id"] for row in daemon.json("list", "--limit", "30")))
    assert len(daemon.json("gc", "--older-than", "1d")["ids"]) == 70


@pytest.mark.parametrize("loss", ["file", "folder", "log", "replaced"])
def test_a_store_that_has_gone_takes_no_result_and_can_be_saved(site, daemon, loss):
    old = daemon.tune(scripted())
    if loss == "folder":
        shutil.rmtree(daemon.db.parent)
    elif loss == "replaced":
        os.replace(site.write("other", ""), daemon.db)
    else:
        daemon.db.with_name("store.db" if loss == "file" else "store.db-wal").unlink()
    assert "was deleted" in daemon.tunectl("doctor", status=1).stdout
    assert "was deleted" in daemon.tunectl("status").stdout
    assert metrics(daemon)["store_problem"]
    before = gpu_held(daemon)
    request = site.write_request(scripted(n=7))
    assert "was deleted" in daemon.tunectl("tune", request, status=1).stderr
    assert gpu_held(daemon) == before
    daemon.tunectl("import", "-", input=archive([record(1)]), status=1)
    saved = exported(daemon)
    load(daemon.restart(), saved)
    assert daemon.tune(scripted())["id"] == old["id"] and daemon.tune(request)["verified"]
    assert not metrics(daemon)["store_problem"]
