"""Long work on the store: it lets others in, stays all or nothing, and keeps to little memory."""

import contextlib
import json
import signal
import sqlite3
import subprocess

import pytest
from serving import metrics, refusal, status, tune_as

from harness import TUNECTL, scripted, wait_for
from harness.records import archive, load, record

MANY = 8000
BRISKLY = {"longest_pause": 0.002}  # for a state that passes


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as db:
        return db.execute(statement).fetchone()[0]


def lines(records):
    return "".join(json.dumps(each) + "\n" for each in records).encode()


def stored(daemon):
    return status(daemon)["store"]["results"]


def part(connection, index, records, last=False):
    return connection.call("Import", lines(records), part={"index": index, "last": last})


def is_tidy(daemon):
    return not sql(daemon.db, "SELECT (SELECT count(*) FROM imports) + count(*) FROM arrivals")


@pytest.mark.parametrize("journal", ["wal", "rollback"])
def test_other_calls_are_answered_in_the_midst_of_an_import_and_of_gc(site, journal):
    daemon = site.daemon(env={"GPU_TUNED_JOURNAL": journal})
    tune_as(daemon, "d")
    calls = [("Import", {}, lines(map(record, range(MANY)))), ("Collect", {"stale": True}, None)]
    answers = []
    for method, parameters, payload in calls:
        with daemon.connect() as long:
            long.send(method, parameters, payload)
            wait_for(lambda: 1 < stored(daemon) <= MANY, f"an answer during {method}", **BRISKLY)
            assert tune_as(daemon, "d")["cached"] and metrics(daemon)["store_up"]
            answers += long.replies()
    assert answers[0]["added"] == len(set(answers[1]["ids"])) == MANY and stored(daemon) == 1
    assert answers[1]["ids"] == sorted(answers[1]["ids"])


def test_a_job_is_stored_between_the_parts_of_an_import_which_shows_only_when_whole(daemon):
    with daemon.connect() as importing:
        assert part(importing, 0, [record(1), record(2)])["added"] == 2
        tuned = daemon.tune(scripted())
        assert [row["id"] for row in daemon.json("list")] == [tuned["id"]]
        better, worse = record(1, block=64, created=2_000_000_000), record(2, disturbed=True)
        counts = part(importing, 1, [better, worse, record(3)], last=True)
    assert counts == {"added": 3, "replaced": 1, "unchanged": 1, "hints": 0}
    blocks = [row["best"]["block"][0] for row in daemon.json("list", "--kernel", "saxpy")]
    assert blocks == [64, 96, 96] and is_tidy(daemon)


def test_no_part_is_stored_once_one_is_missing(daemon):
    with daemon.connect() as importing:
        part(importing, 0, [record(1)])
        assert refusal("BadRequest", part, importing, 1, [record(2), {}]).parameters["record"] == 2
        refusal("BadRequest", part, importing, 2, [record(3)], last=True)
        part(importing, 0, [record(1)])
        refusal("BadRequest", part, importing, 2, [record(3)], last=True)
        part(importing, 0, [record(1)])
        with daemon.connect() as other:
            refusal("BadRequest", part, other, 1, [record(3)], last=True)
    wait_for(lambda: is_tidy(daemon))
    assert stored(daemon) == 0


def test_unfinished_imports_count_towards_the_users_share(site):
    daemon = site.daemon({"user_results": 3})
    with daemon.connect() as first, daemon.connect() as second:
        part(first, 0, [record(1), record(2)])
        refused = refusal("LimitReached", part, second, 0, [record(3), record(4)], last=True)
        assert "user_results" in refused.message
        assert part(first, 1, [record(2), record(3)], last=True)["added"] == 3


def test_a_bad_line_far_into_the_second_file_is_named_and_nothing_stays(site, daemon):
    records = [record(n) for n in range(1500)]
    good = site.write("good", archive(records))
    records[1200]["result"]["key"] = "short"
    said = daemon.tunectl("import", good, site.write("bad", archive(records)), status=2).stderr
    assert f"{site.path}/bad: line 1202: the result's `key`" in said
    wait_for(lambda: is_tidy(daemon))
    assert stored(daemon) == 0


def test_ctrl_c_ends_an_import_and_gives_its_room_back(daemon):
    importing = daemon.spawn("import", "-", stdin=subprocess.PIPE)
    importing.stdin.write(archive(map(record, range(MANY))).rpartition('{"end"')[0])
    importing.stdin.flush()
    wait_for(lambda: status(daemon)["store"]["file_bytes"] > 4 << 20, "the first parts")
    importing.send_signal(signal.SIGINT)
    assert importing.wait(60) == -signal.SIGINT
    wait_for(lambda: status(daemon)["store"]["file_bytes"] < 2 << 20)
    assert stored(daemon) == 0


def test_an_import_that_has_begun_to_show_is_whole_after_a_kill(daemon):
    with daemon.connect() as importing:
        importing.send("Import", {}, lines(map(record, range(MANY))))
        wait_for(lambda: stored(daemon), **BRISKLY)
        daemon.kill()
    assert sql(daemon.db, "SELECT count(*) FROM results") < MANY
    assert stored(daemon.start()) == MANY and is_tidy(daemon)
    assert sql(daemon.db, "PRAGMA integrity_check") == "ok"


def peak_mib(site, *words):
    """Of tunectl alone: a child of pytest would start out with pytest's own."""
    quarantine = {"ASAN_OPTIONS": "quarantine_size_mb=1:exitcode=99"}
    done = site.run(["/usr/bin/time", "-f", "%M", TUNECTL, *words], env=quarantine)
    return int(done.stderr.split()[-1]) / 1024


def test_tunectl_holds_neither_a_whole_import_nor_a_whole_list(site, daemon):
    note = "x" * 40_000
    small = site.write("small", archive(record(n, note=note) for n in range(20)))
    large = site.write("large", archive(record(n, note=note) for n in range(400)))
    peaks = []
    for file in small, large:
        commands = ["import", file], ["list", "--limit", "3"], ["list", "--reverse", "--limit", "3"]
        peaks.append([peak_mib(site, "--socket", daemon.socket, *words) for words in commands])
    assert all(after < before + 12 for before, after in zip(*peaks, strict=True)), peaks
    sizes = [row["problem"]["n"] for row in daemon.json("list", "--reverse", "--limit", "3")]
    assert sizes == [0, 1, 2]
    assert daemon.json("list", "--limit", "1")[0]["note"] == note


def test_a_short_list_reads_no_further_than_it_shows(daemon):
    load(daemon, map(record, range(1500)))
    with contextlib.closing(sqlite3.connect(daemon.db)) as db, db:
        db.execute("UPDATE results SET summary = 'damaged' WHERE number = 1")
    assert [row["problem"]["n"] for row in daemon.json("list", "--limit", "2")] == [1499, 1498]
