"""The front against runners that hang, crash or lie. A script takes the real runner's place."""

import shutil
import sys

import pytest
from serving import finish, gpu_held, jobs, metrics, refusal, start_tune, status, tune_as

from harness import TUNED, scripted, wait_for
from harness import daemon as daemon_module

PRELUDE = """
import json, os, socket, sys, time
front = socket.socket(fileno=3)
def send(type, **fields):
    front.sendall(json.dumps({"type": type, **fields}).encode() + b"\\0")
def receive():
    text = b""
    while (byte := front.recv(1)) != b"\\0":
        text += byte or sys.exit()
    return json.loads(text)
def identify():
    send("identified", key="a" * 64, shape="b" * 64, kernel="k")
    return receive()
start = receive()
best = {"parameters": {}, "status": "ok", "block": [1, 1, 1], "grid": [1, 1, 1], "time_us": 1.0}
result = {"kernel": "k", "device": start["device"], "best": best, "baseline": best}
"""

IMPATIENT = {"watchdog_s": 1, "compile_s": 0, "quiet_wait_s": 0, "launch_timeout_ms": 0}


@pytest.fixture
def scripted_daemon(site, monkeypatch):
    def start(runner, config=None, worker=None):
        for name, script in {"tuned-runner": PRELUDE + runner, "tuned-worker": worker}.items():
            if script is None:
                (site.path / "bin" / name).symlink_to(TUNED.parent / name)
            else:
                site.write(f"bin/{name}", f"#!{sys.executable} -IS\n{script}").chmod(0o755)
        monkeypatch.setattr(daemon_module, "TUNED", shutil.copy(TUNED, site.path / "bin"))
        return site.daemon(config)

    return start


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("os.abort()", "signal 6"),
        ("sys.exit(0)", "exited with status 0"),
        ("front.sendall(b'rubbish\\0'); time.sleep(20)", "not a JSON object"),
    ],
)
def test_a_runner_that_keeps_dying_is_given_up_with_the_cause(scripted_daemon, script, words):
    daemon = scripted_daemon(script)
    assert words in refusal("Failed", daemon.tune_raw, scripted()).message
    assert metrics(daemon)["runners_started_total"] == 3


def test_a_silent_runner_is_killed(scripted_daemon):
    daemon = scripted_daemon("time.sleep(20)", IMPATIENT)
    wait_for(lambda: status(daemon)["can_tune"])
    assert "silent for 1 s" in refusal("Failed", daemon.tune_raw, scripted()).message
    wait_for(lambda: not daemon.children("tuned-runner"), timeout=15)


def test_a_driver_that_never_answers_is_reported(scripted_daemon):
    daemon = scripted_daemon("", IMPATIENT, worker="import time; time.sleep(20)")
    assert daemon.call("Jobs")["jobs"] == []
    assert "did not answer within 1 s" in status(daemon)["problem"]


def test_a_runner_that_only_ever_loses_workers_is_given_up(scripted_daemon):
    daemon = scripted_daemon("identify()\nwhile True: send('need_gpu'); receive()")
    assert "workers in a row" in refusal("Failed", daemon.tune_raw, scripted()).message


@pytest.mark.parametrize(
    "script",
    [
        "send('result', result=result)",
        "send('need_gpu')",
        "send('release_gpu')",
        "send('identified', key='../x', shape='', kernel='')",
        "identify(); identify()",
        "identify(); send('outputs', outputs=[])",
        "identify(); send('result', result=None)",
        "identify(); send('build', id=1, arch='sm_90', name='k', defines=[])",
        "send('progress', phase='\\x1b[2J')",
        "send('greetings')",
    ],
)
def test_a_message_out_of_turn_fails_that_job_only(scripted_daemon, script):
    daemon = scripted_daemon(script + "; receive()")
    assert "tuned-runner" in refusal("Failed", daemon.tune_raw, scripted()).message
    assert daemon.call("List", all=True)["results"] == []


def test_a_runner_cannot_publish_pin_or_choose_the_owner_or_another_key(scripted_daemon):
    lies = "dict(result, key='c' * 64, owner=12345, published=True, pinned=True, cached=True)"
    daemon = scripted_daemon(f"identify(); send('result', result={lies})")
    assert not tune_as(daemon, "d")["cached"]
    [row] = daemon.call("List", all=True)["results"]
    assert (row["key"], row["owner"]) == ("a" * 64, status(daemon)["user"])
    assert not row.get("published") and not row.get("pinned")


RESUMING = """
trials = identify()["trials"]
if not trials:
    send("trials", candidates=[dict(best, parameters={"block": 96})])
    sys.exit(1)
send("result", result=dict(result, candidates=trials))
"""


@pytest.mark.parametrize("force", [False, True])
def test_the_next_runner_is_handed_the_trials_of_one_that_died(scripted_daemon, force):
    daemon = scripted_daemon(RESUMING)
    result = daemon.tune_raw(scripted(), force=force)
    assert [row["parameters"] for row in result["candidates"]] == [{"block": 96}]
    assert metrics(daemon)["runner_restarts_total"] == 1


def test_a_cancelled_jobs_trials_are_handed_to_the_next_job_unless_that_is_forced(scripted_daemon):
    daemon = scripted_daemon(RESUMING.replace("sys.exit(1)", "receive()"))
    with start_tune(daemon):
        wait_for(lambda: status(daemon)["store"]["trials"])
    wait_for(lambda: not jobs(daemon))
    assert len(daemon.tune_raw(scripted())["candidates"]) == 1
    with start_tune(daemon, force=True):
        wait_for(lambda: status(daemon)["store"]["trials"], "it to start from nothing")


def test_a_slow_reader_misses_progress_but_not_the_result(scripted_daemon):
    chatter = "for i in range(20000): send('progress', phase='compiling', done=i, total=20000)\n"
    daemon = scripted_daemon(f"identify()\n{chatter}send('result', result=result)")
    with start_tune(daemon, digest="d") as connection:
        wait_for(lambda: daemon.call("Lookup", digest="d"))
        *progress, last = connection.replies()
    assert 0 < len(progress) < 10000 and last["result"]["kernel"] == "k"


def test_a_huge_result_reaches_every_client(scripted_daemon):
    daemon = scripted_daemon(
        "identify(); send('result', result=dict(result, candidates=[best] * 30000))"
    )
    clients = [start_tune(daemon, digest="d") for _ in range(3)]
    assert [len(finish(client)["candidates"]) for client in clients] == [30000] * 3


def test_what_a_helper_prints_stays_text_in_the_log(scripted_daemon):
    printing = "print('job=7 \\x1b[2J', file=sys.stderr, flush=True)"
    daemon = scripted_daemon(f"{printing}; identify(); send('result', result=result)")
    daemon.tune_raw(scripted())
    wait_for(lambda: r"]: job=7 \x1b[2J" in daemon.log)


BUSY_FIRST_GPU = f"""
import os, socket, sys
if not os.environ.get("CUDA_VISIBLE_DEVICES", "").endswith("0"):
    os.execv("{TUNED}-worker", sys.argv)
said = b'{{"type": "failed", "error": "", "parameters": {{"message": "in use"}}}}\\0'
socket.socket(fileno=3).sendall(said)
"""


def test_a_job_moves_to_an_equal_gpu_when_its_own_cannot_be_used(site, scripted_daemon):
    site.fake(devices=2)
    runner = "identify(); send('need_gpu'); receive(); send('result', result=result)"
    daemon = scripted_daemon(runner, {"worker_idle_s": 0}, BUSY_FIRST_GPU)
    wait_for(lambda: status(daemon)["can_tune"] and not daemon.children())
    assert daemon.tune_raw(scripted())["kernel"] == "k"
    assert ": in use" in daemon.log
    held = list(gpu_held(daemon).values())
    assert held[1] > 0
