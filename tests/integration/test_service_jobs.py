"""Which calls share a job, which the store answers, and how jobs are cancelled and resumed."""

import base64
import os
import resource
import signal
import sqlite3
from contextlib import closing

import pytest
from serving import (
    finish,
    jobs,
    metrics,
    outcomes,
    refusal,
    start_tune,
    status,
    tune_as,
    wait_for_jobs,
)

from harness import KERNELS, compile_kernel, scripted, tune_parameters, wait_for

MANY = range(32, 1025, 32)


@pytest.mark.parametrize("digest", ["same", None])
def test_a_thousand_clients_cause_one_job_and_get_one_answer(site, daemon, digest):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    site.fake(hold=1)
    clients = [start_tune(daemon, digest=digest) for _ in range(1000)]
    wait_for(lambda: [job["clients"] for job in jobs(daemon)] == [1000])
    site.fake(hold=None)
    results = [finish(client) for client in clients]
    assert all(result.pop("elapsed_s") > 0 for result in results)
    assert all(result == results[0] for result in results)
    assert outcomes(daemon) == {"tuned": 1}
    assert metrics(daemon)["runners_started_total"] == 1


def test_other_spellings_join_by_key_and_each_gets_its_alias(site, daemon):
    site.fake(hold=1)
    first = start_tune(daemon, digest="one", summary=True)
    wait_for_jobs(daemon, running=1)
    second = start_tune(daemon, digest="two")
    wait_for(lambda: outcomes(daemon) == {"joined": 1})
    site.fake(hold=None)
    brief, whole = finish(first), finish(second)
    assert "candidates" not in brief and len(whole["candidates"]) == 4
    for digest in ("one", "two"):
        assert daemon.call("Lookup", digest=digest)["result"]["id"] == brief["id"] == whole["id"]


@pytest.mark.parametrize("options", [{"exhaustive": True}, {"force": True}, {"budget": 2}])
def test_a_call_that_asks_for_other_work_does_not_join(site, daemon, options):
    site.fake(hold=1)
    first = start_tune(daemon, digest="d")
    wait_for_jobs(daemon, running=1)
    second = start_tune(daemon, digest="d", **options)
    wait_for_jobs(daemon, running=1, queued=1)
    site.fake(hold=None)
    assert not finish(first)["cached"] and not finish(second)["cached"]
    assert outcomes(daemon) == {"tuned": 2}


def test_a_known_digest_is_answered_without_a_runner_also_after_a_restart(daemon):
    fresh = tune_as(daemon, "d")
    assert not fresh["cached"]
    assert fresh["phases"]["store_s"] > 0 and fresh["phases"]["queue_s"] >= 0
    again = tune_as(daemon.restart(), "d")
    assert again["cached"] and again["candidates"] == fresh["candidates"]
    assert metrics(daemon)["runners_started_total"] == 0


def test_a_partial_result_answers_only_calls_that_ask_no_more(daemon):
    request = scripted(blocks=MANY)
    assert tune_as(daemon, "d", request, budget=5)["search"]["effort"] == "partial"
    for options in ({"budget": 5}, {"budget": 3}, {"time_s": 100}, {"mode": "lookup"}):
        assert tune_as(daemon, "d", request, **options)["cached"], options
    assert daemon.call("Lookup", digest="d")
    assert not daemon.call("Lookup", digest="d", settled=True)
    for options in ({"budget": 9}, {}, {"force": True}):
        assert not tune_as(daemon, "d", request, **options)["cached"], options
    assert tune_as(daemon, "d", request, budget=9)["cached"]


def test_lookup_mode_never_measures_and_hints_only_when_asked(daemon):
    assert daemon.tune_raw(scripted(), mode="lookup") is None
    assert daemon.tune_raw(scripted(), mode="lookup", hint=True) is None
    assert status(daemon)["devices"][0]["state"] == "free"
    winner = daemon.tune_raw(scripted(ns="9000 if block == 128 else 20000"))
    larger = scripted(ns="9000 if block == 128 else 20000", n=4096)
    assert daemon.tune_raw(larger, mode="lookup") is None
    hint = daemon.tune_raw(larger, mode="lookup", hint=True)
    assert hint["hint"] and not hint["verified"]
    assert hint["best"]["parameters"] == winner["best"]["parameters"]
    assert len(daemon.call("List")["results"]) == 1


def test_shards_and_outputs_are_answered_and_not_stored(daemon):
    assert "id" not in daemon.tune_raw(scripted(), shard={"index": 1, "count": 2})
    with daemon.connect() as connection:
        reply = connection.call("Tune", **tune_parameters(scripted(), mode="outputs"))
        assert [(each["name"], each["count"]) for each in reply["outputs"]] == [("y", 1024)]
        assert len(connection.payload) >= 4096
    assert daemon.call("List")["results"] == []


def test_a_pinned_result_stays_and_the_forced_answer_says_so(daemon):
    daemon.call("Pin", id=tune_as(daemon, "d")["id"], pinned=True)
    assert any("pinned" in line for line in tune_as(daemon, "d", force=True)["warnings"])


def test_a_job_is_cancelled_when_its_last_client_leaves(site, daemon):
    site.fake(hold=1)
    first, second = start_tune(daemon, digest="d"), start_tune(daemon, digest="d")
    wait_for_jobs(daemon, running=1)
    first.close()
    wait_for(lambda: jobs(daemon)[0]["clients"] == 1)
    second.close()
    wait_for(lambda: outcomes(daemon) == {"cancelled": 1})
    wait_for(lambda: not daemon.children("tuned-runner"))


def test_a_detached_job_outlives_its_client(site, daemon):
    site.fake(hold=1)
    with start_tune(daemon, digest="d", detach=True) as connection:
        number = next(connection.replies())["progress"]["job"]
    wait_for(lambda: [(job["id"], job["clients"]) for job in jobs(daemon)] == [(number, 0)])
    site.fake(hold=None)
    wait_for(lambda: daemon.call("Lookup", digest="d"))


def stored_trials(daemon):
    return status(daemon)["store"]["trials"]


@pytest.mark.parametrize("interruption", ["cancel", "kill the daemon"])
def test_an_interrupted_job_resumes_from_its_trials(site, daemon, interruption):
    request = scripted(blocks=range(1, 129))
    site.fake(delay_ms=5, noise=10)
    connection = start_tune(daemon, request, exhaustive=True)
    wait_for(lambda: stored_trials(daemon))
    if interruption == "cancel":
        daemon.call("Cancel", job=jobs(daemon)[0]["id"])
        assert "resume" in refusal("Cancelled", finish, connection).message
    else:
        daemon.kill()
        connection.close()
        daemon.start()
    site.fake(delay_ms=None, noise=None)
    rows = daemon.tune_raw(request, exhaustive=True)["candidates"]
    assert [row["status"] for row in rows] == ["ok"] * 128
    # Only what the first job measured is noisy.
    assert len({round(row["time_us"], 2) for row in rows}) > 1
    assert stored_trials(daemon) == 0


@pytest.mark.parametrize("victim", ["tuned-runner", "tuned-worker"])
def test_a_job_survives_the_death_of_a_helper(site, daemon, victim):
    site.fake(hold=1)
    connection = start_tune(daemon)
    wait_for_jobs(daemon, running=1)
    os.kill(daemon.children(victim)[0], signal.SIGKILL)
    site.fake(hold=None)
    assert finish(connection)["verified"]


def test_jobs_are_limited_but_joining_one_is_free(site):
    daemon = site.daemon({"user_jobs": 1})
    site.fake(hold=1)
    first = start_tune(daemon, digest="d")
    wait_for_jobs(daemon, running=1)
    joiner = start_tune(daemon, digest="d")
    assert "user_jobs" in refusal("LimitReached", daemon.tune_raw, scripted(n=5)).message
    site.fake(hold=None)
    assert finish(first)["id"] == finish(joiner)["id"]
    assert daemon.tune_raw(scripted(n=5))["verified"]


def test_a_long_queue_drains_in_order_and_hides_no_stored_result(site, daemon):
    stored = tune_as(daemon, "d")
    site.fake(hold=1)
    queue = []
    for n in range(1, 9):
        queue.append(start_tune(daemon, scripted(n=n)))
        wait_for_jobs(daemon, running=1, queued=n - 1)
    assert tune_as(daemon, "another spelling")["id"] == stored["id"]
    site.fake(hold=None)
    assert len({finish(connection)["id"] for connection in queue}) == 8


def test_jobs_that_wait_their_turn_keep_no_runner(site, daemon):
    site.fake(hold=1)
    queue = [start_tune(daemon, scripted(n=n)) for n in range(1, 11)]
    wait_for_jobs(daemon, running=1, queued=9)
    wait_for(lambda: len(daemon.children("tuned-runner")) == 4, "two for the GPU, and two more")
    site.fake(hold=None)
    assert len({finish(connection)["id"] for connection in queue}) == 10
    assert metrics(daemon)["runner_restarts_total"] == 0


def test_a_job_abandoned_behind_a_busy_store_counts_until_the_store_is_done_with_it(site):
    daemon = site.daemon({"user_jobs": 1})
    status(daemon)
    with closing(sqlite3.connect(daemon.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with daemon.connect() as writer:
            writer.send("Collect")
            with start_tune(daemon, digest="d"):
                wait_for(lambda: jobs(daemon))
            wait_for(lambda: not jobs(daemon))
            assert "user_jobs" in refusal("LimitReached", tune_as, daemon, "e").message
            other.execute("ROLLBACK")
    status(daemon)
    assert tune_as(daemon, "e")["verified"]


COMPILER = {"toolkit": "13.0", "fingerprint": "f", "parallelism": 2}


def next_build(connection):
    return next(reply["build"] for reply in connection.replies() if "build" in reply)


def test_builds_go_to_the_next_client_when_the_first_leaves(daemon):
    request = scripted(file=KERNELS / "scripted.cu")
    first = start_tune(daemon, request, digest="d", compiler=COMPILER)
    build = next_build(first)
    second = start_tune(daemon, request, digest="d", compiler=COMPILER)
    wait_for(lambda: jobs(daemon)[0]["clients"] == 2)
    first.close()
    assert next_build(second) == build
    refusal("NotFound", daemon.call, "Supply", job=build["job"], id=build["id"] + 1)
    cubin = compile_kernel("scripted.cu").read_bytes()
    daemon.call("Supply", payload=cubin, job=build["job"], id=build["id"], symbol="scripted")
    result = finish(second)
    assert base64.b64decode(daemon.call("GetImage", id=result["id"])["image"]) == cubin


def test_a_detached_job_whose_compiler_leaves_is_cancelled(daemon):
    request = scripted(file=KERNELS / "scripted.cu")
    refusal("ExpectedMore", daemon.tune_raw, request, compiler=COMPILER)
    with start_tune(daemon, request, compiler=COMPILER, detach=True) as connection:
        next_build(connection)
    wait_for(lambda: outcomes(daemon) == {"cancelled": 1})


def test_a_digest_holds_only_for_the_clients_compiler_that_came_with_it(daemon):
    request = scripted(blocks=[64], file=KERNELS / "scripted.cu")
    cubin = compile_kernel("scripted.cu").read_bytes()

    def tune_with(**compiler):
        with start_tune(daemon, request, digest="d", compiler=COMPILER | compiler) as connection:
            for reply in connection.replies():
                if build := reply.get("build"):
                    daemon.call(
                        "Supply", None, cubin, job=build["job"], id=build["id"], symbol="scripted"
                    )
        return reply["result"]

    old, new = tune_with(), tune_with(toolkit="13.1", fingerprint="g")
    assert not new["cached"] and new["id"] != old["id"]
    runners = metrics(daemon)["runners_started_total"]
    assert tune_with(parallelism=1)["id"] == old["id"]
    assert metrics(daemon)["runners_started_total"] == runners
    assert not daemon.call("Lookup", digest="d")


def test_a_digest_is_kept_under_the_toolkits_that_its_runner_was_given(site):
    library = site.write("cuda/lib64/libnvrtc.so.12.4.1", "one")
    (library.parent / "libnvrtc.so.12").symlink_to(library.name)
    daemon = site.daemon({"toolkit": f"mine={site.path}/cuda", "probe_s": 0.1, "runners": 1})
    with start_tune(daemon, scripted(file=KERNELS / "scripted.cu"), compiler=COMPILER) as ahead:
        next_build(ahead)
        waiting = start_tune(daemon, digest="d")
        assert waiting.receive()["parameters"]["progress"]["phase"] == "queued"
        library.write_text("another")
        wait_for(lambda: "the toolkits have changed" in daemon.log)
    result = finish(waiting)
    assert daemon.call("Lookup", digest="d")["result"]["id"] == result["id"]
