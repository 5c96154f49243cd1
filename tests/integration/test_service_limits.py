"""A refusal comes early, names its setting, and leaves other users their share."""

import contextlib
import os
import resource

import pytest
from serving import gpu_held, metrics, refusal

from harness import ALICE, BOB, buffer, scripted
from harness.records import load, record


@pytest.mark.parametrize("key, value", [("user_results", 1), ("user_store_bytes", 1)])
def test_a_full_share_refuses_a_job_before_it_takes_the_gpu(site, daemon, key, value):
    daemon.tune(scripted())
    daemon.config[key] = value
    daemon.restart()
    assert key in refusal("LimitReached", daemon.tune_raw, scripted(n=7)).message
    assert not any(gpu_held(daemon).values())
    assert daemon.tune(scripted())["cached"]
    assert daemon.tune_raw(scripted(n=7), mode="lookup") is None
    if key == "user_results":
        assert not daemon.tune(scripted(), "--force")["cached"]


@pytest.mark.parametrize("command", [["tune"], ["compare", "--image", "a", "--image", "b"]])
def test_a_file_above_user_bytes_is_refused_unread(site, daemon, command):
    request = scripted()
    request["args"].append(buffer("extra", "in", "u8", 60 << 30, fill={"file": "sparse.bin"}))
    with open(site.path / "sparse.bin", "wb") as file:
        file.truncate(60 << 30)
    for name in "ab":
        (site.path / name).symlink_to(request["kernel"]["file"])

    def limit_time():
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))

    path = site.write_request(request)
    said = daemon.tunectl(*command, path, status=1, preexec_fn=limit_time).stderr
    assert "user_bytes" in said and str(4 << 30) in said


def test_an_export_above_user_bytes_goes_in_parts(site):
    daemon = site.daemon({"user_bytes": "1M"})
    assert load(daemon, map(record, range(1500)))["added"] == 1500


def test_a_long_message_and_a_long_result_are_refused_by_their_keys(site):
    daemon = site.daemon({"message_bytes": "64K", "output_bytes": "64K"})
    assert "message_bytes" in refusal("LimitReached", daemon.call, "Show", id="a" * 70000).message
    request = scripted()
    request["parameters"]["unused"] = {"from": 0, "to": 999}
    request["launch"]["shared"] = "unused * 2**20"
    request["baseline"]["unused"] = 0
    refused = refusal("LimitReached", daemon.tune_raw, request, exhaustive=True)
    assert "output_bytes" in refused.message and not metrics(daemon)["runner_restarts_total"]


@pytest.mark.root
def test_with_few_descriptors_one_users_connections_leave_room_for_anothers_job(daemon):
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (96, 96))
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(daemon.connect(ALICE, timeout=20)) for _ in range(100)]
        assert "LimitNOFILE" in refusal("LimitReached", next, held[-1].replies()).message
        assert held[0].call("Status")["status"]["user"] == ALICE
        assert daemon.tune_raw(scripted(), BOB)["verified"]


def test_with_no_descriptor_left_a_client_is_told_so_and_does_not_hang(daemon):
    before = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    with daemon.connect() as first:
        first.call("Status")
        used = {int(name) for name in os.listdir(f"/proc/{daemon.pid}/fd")}
        lowest = min(set(range(len(used) + 1)) - used)
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (lowest, before[1]))
        assert "as many files" in daemon.tunectl("status", status=1, timeout=20).stderr
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, before)
    assert daemon.tune(scripted())["verified"]
