"""The commands that look after the service: status, jobs, cancel, pin, gc, metrics, doctor."""

import signal
import time

import pytest

from harness import ALICE, scripted, wait_for
from harness.records import load, record


def findings(report):
    return {row["name"]: row for row in report["checks"]}


def test_status_shows_the_gpus_and_the_store(daemon):
    load(daemon, [record(1), record(2)])
    status, text = daemon.json("status"), daemon.tunectl("status").stdout
    assert status["store"]["results"] == status["store"]["own"]["rows"] == 2
    for fact in status["driver"], status["devices"][0]["name"], f"{daemon.db}: 2 results":
        assert fact in text


def test_status_says_why_a_daemon_cannot_tune(site):
    site.fake(devices=0)
    daemon = site.daemon()
    assert daemon.json("status")["problem"] in daemon.tunectl("status").stdout


def test_a_listed_job_can_be_cancelled(site, daemon):
    assert (daemon.json("jobs"), daemon.tunectl("jobs").stdout) == ([], "No jobs.\n")
    site.fake(hold=1)
    tuning = daemon.spawn("tune", site.write_request(scripted()))
    [job] = wait_for(lambda: [job for job in daemon.json("jobs") if job.get("uuid")])
    assert daemon.tunectl("jobs").stdout.splitlines()[1].split()[::2][:2] == [
        str(job["id"]),
        "scripted",
    ]
    assert "JOB" in daemon.tunectl("cancel", job["id"], "seven", status=2).stderr
    assert daemon.json("cancel", job["id"]) == {"cancelled": [job["id"]]}
    assert "cancelled" in tuning.communicate(timeout=60)[1] and tuning.returncode
    assert daemon.tunectl("cancel", job["id"], status=None).returncode


def test_a_pinned_result_outlasts_a_forced_job(daemon):
    first = daemon.tune(scripted())
    assert daemon.json("pin", first["id"]) == {"ids": [first["id"]], "pinned": True}
    before = daemon.json("show", first["id"])
    assert any("pinned" in warning for warning in daemon.tune(scripted(), "--force")["warnings"])
    assert daemon.json("show", first["id"]) == before
    daemon.tunectl("unpin", first["id"])
    daemon.tune(scripted(), "--force")
    assert daemon.json("show", first["id"])["phases"] != before["phases"]


def test_gc_removes_only_what_it_is_asked_to(daemon):
    now, driver = int(time.time()), daemon.json("status")["driver"]
    old, stale = record(1, driver=driver), record(2, created=now)
    load(daemon, [old, stale, record(3, pinned=True), record(4, driver=driver, created=now)])
    ids = {row["problem"]["n"]: row["id"] for row in daemon.json("list")}
    assert "--stale" in daemon.tunectl("gc").stdout
    assert ids[2] in daemon.tunectl("gc", "--stale", "--dry-run").stdout
    assert daemon.json("gc", "--older-than", "30d")["ids"] == [ids[1]]
    assert daemon.json("gc", "--stale")["ids"] == [ids[2]]
    assert {row["id"] for row in daemon.json("list")} == {ids[3], ids[4]}


def test_metrics_as_json_hold_the_samples_of_the_text(daemon):
    lines = daemon.tunectl("metrics").stdout.splitlines()
    names = [line.rsplit(" ", 1)[0] for line in lines if not line.startswith("#")]
    assert names and list(daemon.json("metrics")) == names


def test_doctor_finds_a_sound_service_sound(daemon):
    report = daemon.json("doctor")
    assert report["ok"]
    assert list(findings(report)) == "socket permissions driver toolkit store sandbox".split()
    assert findings(report)["store"]["status"] == findings(report)["driver"]["status"] == "ok"


def test_doctor_checks_the_machine_without_a_daemon(site):
    scratch = site.path / "scratch"
    scratch.mkdir()
    checks = findings(site.json("doctor", status=3, env={"TMPDIR": scratch}))
    assert checks["socket"]["status"] == "failed" and "systemctl" in checks["socket"]["advice"]
    assert checks["driver"]["status"] == "ok"
    assert list(scratch.iterdir()) == []
    assert findings(site.json("--local", "doctor"))["store"]["status"] == "ok"


def test_doctor_says_what_to_do_without_a_gpu(site):
    site.fake(devices=0)
    assert "nvidia-smi" in site.daemon().tunectl("doctor", status=3).stdout


def test_doctor_gives_up_on_a_stuck_daemon(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        socket = findings(daemon.json("doctor", status=3))["socket"]
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert "no answer" in socket["detail"] and "restart" in socket["advice"]


@pytest.mark.root
def test_doctor_names_a_socket_that_is_closed_to_the_user(daemon):
    daemon.socket.chmod(0o600)
    permissions = findings(daemon.json("doctor", uid=ALICE, status=3))["permissions"]
    assert permissions["status"] == "failed" and str(daemon.socket) in permissions["detail"]
