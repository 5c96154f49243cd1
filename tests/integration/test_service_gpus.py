"""Finding GPUs, sharing the queue among them, and the life of a worker."""

import ctypes
import os
import signal
from contextlib import contextmanager

import pytest
from serving import finish, jobs, metrics, refusal, start_tune, status, tune_as, wait_for_jobs

from harness import is_running, scripted, wait_for

GPU = "GPU-fa4ec0da-0000-0000-0000-00000000000"
MIG = "MIG-fa4ec0da-0000-0000-0001-00000000000"


def uuids(daemon):
    return [device["uuid"] for device in status(daemon)["devices"]]


def test_without_a_gpu_the_store_is_served_until_one_appears(site):
    daemon = site.daemon({"probe_s": 0.2})
    stored = tune_as(daemon, "d")
    site.fake(devices=0)
    found = status(daemon.restart())
    assert not found["can_tune"] and "GPU" in found["problem"]
    assert refusal("Unavailable", daemon.tune_raw, scripted()).message == found["problem"]
    assert daemon.call("Show", id=stored["id"])["result"]["best"] == stored["best"]
    site.fake(devices=1)
    wait_for(lambda: status(daemon)["can_tune"])
    assert tune_as(daemon, "d")["cached"]
    assert daemon.log.count("cannot tune") == 1


def test_equal_gpus_share_the_queue_and_their_results(site):
    site.fake(devices=2, hold=1)
    daemon = site.daemon()
    clients = [start_tune(daemon, scripted(n=n), digest=str(n), device="0") for n in (1, 2, 3)]
    found = wait_for_jobs(daemon, running=2, queued=1)
    assert {job["uuid"] for job in found if "uuid" in job} == {GPU + "0", GPU + "1"}
    site.fake(hold=None)
    assert len({finish(client)["id"] for client in clients}) == 3
    assert all(daemon.call("Lookup", digest=n, device=GPU + "1") for n in "123")


def test_another_model_has_its_own_queue_and_results(site):
    site.fake(devices=2, sm_count="132,60", hold=1)
    daemon = site.daemon()
    clients = [start_tune(daemon, scripted(n=n), digest=str(n), device=GPU + "1") for n in (1, 2)]
    assert [job.get("uuid") for job in wait_for_jobs(daemon, 1, 1)].count(GPU + "1") == 1
    site.fake(hold=None)
    assert [finish(client)["device"]["sm_count"] for client in clients] == [60, 60]
    assert daemon.call("Lookup", digest="1", device="1") and not daemon.call("Lookup", digest="1")


def test_any_device_will_do_only_among_gpus_of_one_model(site):
    site.fake(devices=2)
    daemon = site.daemon()
    tune_as(daemon, "d", device="any")
    assert daemon.call("Lookup", digest="d", device="any")
    site.fake(sm_count="132,60")
    refused = refusal("Unavailable", daemon.restart().call, "Lookup", digest="d", device="any")
    assert "different models" in refused.message


def test_only_gpus_that_are_configured_and_visible_are_used(site):
    site.fake(devices=3)
    daemon = site.daemon({"gpu": [GPU + "0", GPU + "2"]}, env={"CUDA_VISIBLE_DEVICES": "1,2"})
    assert uuids(daemon) == [GPU + "2"]
    assert daemon.tune_raw(scripted())["verified"]
    refusal("BadRequest", daemon.tune_raw, scripted(), device=GPU + "1")
    assert "`gpu` names" in status(site.daemon({"gpu": GPU + "7"}))["problem"]


def test_mig_slices_are_devices_of_their_own(site):
    site.fake(devices=2, mig=2, hold=1)
    daemon = site.daemon()
    devices = {device["uuid"]: device for device in status(daemon)["devices"]}
    assert {uuid: device["mig"] for uuid, device in devices.items()} == {
        GPU + "1": False,
        MIG + "0": True,
        MIG + "1": True,
    }
    clients = [start_tune(daemon, scripted(n=n), device=MIG + "0") for n in (1, 2)]
    assert {job["uuid"] for job in wait_for_jobs(daemon, running=2)} == {MIG + "0", MIG + "1"}
    site.fake(hold=None)
    assert [finish(client)["device"]["sm_count"] for client in clients] == [132 // 7] * 2
    assert not daemon.tune_raw(scripted(n=1), device=GPU + "1")["cached"]


def test_an_allocation_of_one_slice_sees_no_other(site):
    site.fake(mig=3)
    daemon = site.daemon(env={"CUDA_VISIBLE_DEVICES": MIG + "1"})
    assert uuids(daemon) == [MIG + "1"]
    assert daemon.tune_raw(scripted())["verified"]


def test_the_worker_that_probed_serves_job_after_job(daemon):
    for n in (1, 2, 3):
        daemon.tune_raw(scripted(n=n))
    assert metrics(daemon)["workers_started_total"] == 1
    assert status(daemon)["devices"][0]["state"] == "warm"


def test_an_idle_worker_ends_and_the_next_job_gets_another(site):
    daemon = site.daemon({"worker_idle_s": 0.1})
    for n in (1, 2):
        assert daemon.tune_raw(scripted(n=n))["verified"]
        wait_for(lambda: not daemon.children(), "the worker to end")
    wait_for(lambda: status(daemon)["devices"][0]["state"] == "free")


def test_a_cancelled_jobs_worker_is_gone_before_the_next_starts(site, daemon):
    site.fake(hold=1)
    first = start_tune(daemon, scripted(n=1))
    wait_for_jobs(daemon, running=1)
    second = start_tune(daemon, scripted(n=2))
    wait_for_jobs(daemon, running=1, queued=1)
    [old] = daemon.children("tuned-worker")
    first.close()
    wait_for(lambda: set(daemon.children("tuned-worker")) - {old})
    assert not is_running(old)
    site.fake(hold=None)
    assert finish(second)["verified"]


@pytest.mark.parametrize(
    ("setting", "words"), [({"context_error": 46}, "exclusive mode"), ({"mps": 1}, "MPS")]
)
def test_a_gpu_that_cannot_be_opened_fails_the_job_with_the_reason(site, setting, words):
    site.fake(**setting)
    daemon = site.daemon()
    assert words in refusal("Unavailable", daemon.tune_raw, scripted()).message
    site.fake(**dict.fromkeys(setting))
    assert daemon.tune_raw(scripted())["verified"]


def test_a_driver_that_changes_under_the_daemon_is_noticed_by_the_next_worker(site):
    daemon = site.daemon({"worker_idle_s": 0})
    old = tune_as(daemon, "d")
    wait_for(lambda: not daemon.children())
    site.fake(driver="999.1")
    assert daemon.tune_raw(scripted(n=7))["driver"] == status(daemon)["driver"] == "999.1"
    assert not daemon.call("Lookup", digest="d")
    assert daemon.call("Show", id=old["id"])["result"]["stale"]


def test_a_hangup_looks_again_and_disturbs_no_job_unless_the_driver_changed(site, daemon):
    site.fake(hold=1)
    client = start_tune(daemon)
    wait_for_jobs(daemon, running=1)
    site.fake(devices=2)
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: len(uuids(daemon)) == 2)
    assert metrics(daemon)["runners_started_total"] == 1 and "uuid" in jobs(daemon)[0]
    site.fake(driver="999.1")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: status(daemon)["driver"] == "999.1")
    site.fake(hold=None)
    assert finish(client)["driver"] == "999.1"


def test_a_toolkit_upgraded_in_place_makes_old_digests_miss(site):
    library = site.write("cuda/lib64/libnvrtc.so.12.4.1", "one")
    (library.parent / "libnvrtc.so.12").symlink_to(library.name)
    daemon = site.daemon({"toolkit": f"mine={site.path}/cuda", "probe_s": 0.1})
    assert [toolkit["name"] for toolkit in status(daemon)["toolkits"]] == ["mine"]
    tune_as(daemon, "d")
    assert daemon.call("Lookup", digest="d")
    library.write_text("another")
    wait_for(lambda: not daemon.call("Lookup", digest="d"))


PTRACE_SEIZE = 0x4206
WAIT_FOR_TRACEE = 0x40000000


@contextmanager
def unreapable_worker(site, daemon):
    """Cancels a running job. Its worker is traced, so the daemon cannot reap it until we let go."""
    site.fake(hold=1)
    with start_tune(daemon, scripted(n=99)):
        wait_for_jobs(daemon, running=1)
        [worker] = daemon.children("tuned-worker")
        if ctypes.CDLL(None).ptrace(PTRACE_SEIZE, worker, None, None) != 0:
            pytest.skip("this user may not trace the worker")
    try:
        wait_for(lambda: not jobs(daemon))
        site.fake(hold=None)
        yield
    finally:
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, WAIT_FOR_TRACEE)


def test_a_worker_that_will_not_end_fails_its_gpus_jobs_until_it_does(site):
    daemon = site.daemon({"watchdog_s": 5})
    tune_as(daemon, "stored")
    with unreapable_worker(site, daemon):
        waiting = [start_tune(daemon, scripted(n=n)) for n in (1, 2)]
        for connection in waiting:
            assert "watchdog_s" in refusal("Unavailable", finish, connection).message
        found = status(daemon)
        assert found["devices"][0]["state"] == "stuck" and not found["can_tune"]
        assert GPU in found["problem"] and "has not ended within 5 s" in daemon.log
        assert metrics(daemon)["gpus"] == 0
        assert tune_as(daemon, "another spelling")["cached"]
    wait_for(lambda: status(daemon)["can_tune"])
    assert daemon.tune_raw(scripted(n=1))["verified"]


def test_jobs_move_to_an_equal_gpu_from_a_worker_that_will_not_end(site):
    site.fake(devices=2)
    daemon = site.daemon({"watchdog_s": 5})
    with unreapable_worker(site, daemon):
        site.fake(hold=1)
        waiting = [start_tune(daemon, scripted(n=n)) for n in (1, 2)]
        wait_for(lambda: "stuck" in [device["state"] for device in status(daemon)["devices"]])
        site.fake(hold=None)
        assert all(finish(connection)["verified"] for connection in waiting)
        assert status(daemon)["can_tune"]


def test_a_worker_that_will_not_end_does_not_keep_the_daemon_from_stopping(site, daemon):
    with unreapable_worker(site, daemon):
        assert daemon.stop() == 0
