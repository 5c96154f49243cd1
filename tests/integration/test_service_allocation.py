"""A job keeps to the GPUs that its caller was given."""

import pytest
from serving import finish, gpu_held, refusal, start_tune, wait_for_jobs

from harness import scripted

GPU = "GPU-fa4ec0da-0000-0000-0000-00000000000"
MIG = "MIG-fa4ec0da-0000-0000-0001-00000000000"


def used(daemon):
    """The GPUs that jobs have held."""
    return {uuid for uuid, held in gpu_held(daemon).items() if held}


def seeing(visible):
    return {"env": {"CUDA_VISIBLE_DEVICES": visible}}


@pytest.mark.parametrize("visible", ["1", GPU + "1", "1,0", f"{GPU}9,{GPU}1"])
def test_tunectl_tunes_for_its_first_visible_gpu(site, visible):
    site.fake(devices=2, sm_count="132,60")
    assert site.daemon().tune(scripted(), **seeing(visible))["device"]["sm_count"] == 60


def test_a_dry_run_is_for_the_first_visible_gpu(site):
    site.fake(devices=2, sm_count="132,60")
    request = scripted(blocks=[32], constraints=["sm_count == 60"])
    dry = site.daemon().tune(request, "--dry-run", **seeing("1"))
    assert [each["status"] for each in dry["candidates"]] == ["launchable"]


@pytest.mark.parametrize(
    ("config", "how"),
    [({"gpu": [GPU + "1", GPU + "2"]}, {}), ({"gpu": GPU + "1"}, {}), ({}, seeing(GPU + "1"))],
)
def test_an_index_is_the_callers_and_not_the_services(site, config, how):
    site.fake(devices=3)
    daemon = site.daemon(config, **how)
    daemon.tune(scripted(), **seeing("1"))
    assert used(daemon) == {GPU + "1"}
    request = site.write_request(scripted(n=7))
    assert "none of the GPUs" in daemon.tunectl("tune", request, status=3, **seeing("0")).stderr


def test_a_toolkits_stub_of_the_driver_leaves_the_index_to_the_service(site):
    site.fake(devices=2)
    daemon = site.daemon()
    daemon.tune(scripted(), env={"CUDA_VISIBLE_DEVICES": "1", "FAKE_CUDA_INIT_ERROR": "34"})
    assert used(daemon) == {GPU + "1"}


def test_a_slice_keeps_its_job(site):
    site.fake(mig=2)
    daemon = site.daemon()
    daemon.tune(scripted(), **seeing(MIG + "1"))
    assert used(daemon) == {MIG + "1"}


def test_jobs_wait_for_a_visible_gpu_though_an_equal_one_is_free(site):
    site.fake(devices=3, hold=1)
    daemon = site.daemon()
    requests = [site.write_request(scripted(n=n)) for n in (1, 2, 3)]
    clients = [daemon.spawn("tune", each, "--device", "0", **seeing("1,2")) for each in requests]
    wait_for_jobs(daemon, running=2, queued=1)
    site.fake(hold=None)
    assert [client.wait(60) for client in clients] == [0, 0, 0]
    assert used(daemon) == {GPU + "1", GPU + "2"}


@pytest.mark.parametrize("nothing", ["", "-1", "NoDevFiles", "5"])
def test_without_a_visible_gpu_only_the_store_answers(site, daemon, nothing):
    daemon.tune(scripted())
    assert daemon.tune(scripted(), **seeing(nothing))["cached"]
    request = site.write_request(scripted(n=7))
    said = daemon.tunectl("tune", request, status=3, **seeing(nothing)).stderr
    assert "CUDA_VISIBLE_DEVICES" in said


def test_keep_to_gpu_holds_a_job_to_the_gpu_that_it_names(site):
    site.fake(devices=2, hold=1)
    daemon = site.daemon({"keep_to_gpu": True})
    clients = [start_tune(daemon, scripted(n=n), device=GPU + "1") for n in (1, 2)]
    wait_for_jobs(daemon, running=1, queued=1)
    site.fake(hold=None)
    assert all(finish(client)["verified"] for client in clients)
    assert used(daemon) == {GPU + "1"}


def test_keep_to_gpu_measures_for_no_caller_whose_gpu_is_unknown(site):
    daemon = site.daemon({"keep_to_gpu": True})
    for options in {}, {"device": "any"}, {"device": "0"}, {"visible": ["0"]}:
        refused = refusal("Unavailable", daemon.tune_raw, scripted(), **options)
        assert "keep_to_gpu" in refused.message
    assert not daemon.tune(scripted(), **seeing("0"))["cached"]
    assert daemon.tune_raw(scripted())["cached"]


def test_no_call_joins_a_job_on_a_gpu_that_is_not_its_own(site):
    site.fake(devices=2, hold=1)
    daemon = site.daemon()
    clients = [start_tune(daemon, digest="d", visible=[GPU + "0"])]
    wait_for_jobs(daemon, running=1)
    clients.append(start_tune(daemon, digest="d", visible=[GPU + "1", GPU + "0"]))
    clients.append(start_tune(daemon, digest="d", visible=[GPU + "1"]))
    assert [job["clients"] for job in wait_for_jobs(daemon, running=2)] == [2, 1]
    site.fake(hold=None)
    assert len({finish(client)["id"] for client in clients}) == 1
