"""Two real user ids on one daemon."""

import json
import os
import re

import pytest
from serving import (
    finish,
    jobs,
    outcomes,
    refusal,
    start_tune,
    status,
    takes_payload,
    tune_as,
    wait_for_jobs,
)

from harness import ALICE, BOB, KERNELS, is_running, scripted, wait_for

pytestmark = pytest.mark.root

COMPILER = {"toolkit": "13.0", "fingerprint": "f", "parallelism": 1}


def test_identity_is_that_of_the_connecting_process(site):
    daemon = site.daemon({"admin_group": BOB})
    seen = [status(daemon, uid) for uid in (ALICE, BOB, None)]
    assert [(each["user"], each["admin"]) for each in seen] == [
        (ALICE, False),
        (BOB, True),
        (0, True),
    ]


def test_a_supplementary_group_makes_an_administrator(site):
    daemon = site.daemon({"admin_group": 61500})
    assert daemon.json("status", uid=ALICE, extra_groups=[61499, 61500])["admin"]
    assert not daemon.json("status", uid=ALICE, extra_groups=[61499])["admin"]


def test_a_private_daemon_refuses_others_even_through_an_open_socket(site):
    daemon = site.daemon(arguments=["--private"])
    daemon.socket.chmod(0o666)
    with daemon.connect(ALICE) as connection:
        assert "private" in refusal("Denied", next, connection.replies()).message


def test_users_see_and_change_only_their_own_results(daemon):
    mine = tune_as(daemon, "d", uid=ALICE)["id"]
    assert daemon.call("List", BOB)["results"] == []
    assert not daemon.call("Lookup", BOB, digest="d")
    for method in ("Show", "GetImage", "Forget"):
        refusal("NotFound", daemon.call, method, BOB, id=mine)
    refusal("NotFound", daemon.call, "Pin", BOB, id=mine, pinned=True)
    refusal("Denied", daemon.call, "List", BOB, all=True)
    assert not tune_as(daemon, "d", uid=BOB)["cached"]
    daemon.call("Forget", ALICE, id=mine)
    assert [row["owner"] for row in daemon.call("List", all=True)["results"]] == [BOB]


def test_users_see_cancel_and_share_only_their_own_jobs(site, daemon):
    site.fake(hold=1)
    alice = start_tune(daemon, uid=ALICE, digest="d")
    [job] = wait_for_jobs(daemon, running=1)
    assert daemon.call("Jobs", BOB)["jobs"] == []
    refusal("Denied", daemon.call, "Jobs", BOB, all=True)
    refusal("NotFound", daemon.call, "Cancel", BOB, job=job["id"])
    bob = start_tune(daemon, uid=BOB, digest="d")
    assert [each["user"] for each in wait_for_jobs(daemon, 1, 1)] == [ALICE, BOB]
    daemon.call("Cancel", job=job["id"])
    assert "administrator" in refusal("Cancelled", finish, alice).message
    site.fake(hold=None)
    assert finish(bob)["owner"] == BOB


def test_nobody_plants_a_result_or_a_binary_for_another(daemon):
    tune_as(daemon, "d", uid=BOB)
    with daemon.connect(BOB) as connection:
        record = next(connection.stream("Export"))["record"]
    record["result"].update(owner=ALICE, published=True)
    forged = json.dumps(record).encode()
    refusal("Denied", daemon.call, "Import", BOB, forged, publish=True)
    daemon.call("Import", BOB, forged)
    assert not daemon.call("Lookup", ALICE, digest="d")
    assert daemon.tune_raw(scripted(), ALICE, mode="lookup") is None
    source = scripted(file=KERNELS / "scripted.cu")
    with start_tune(daemon, source, ALICE, compiler=COMPILER) as connection:
        build = next(reply["build"] for reply in connection.replies() if "build" in reply)
        for other in (BOB, None):
            refusal(
                "NotFound", daemon.call, "Supply", other, b"x", job=build["job"], id=build["id"]
            )


def test_only_an_administrator_publishes_a_result_to_all(daemon):
    result = tune_as(daemon, "d", uid=ALICE)
    refusal("Denied", daemon.call, "Publish", ALICE, id=result["id"], published=True)
    daemon.call("Publish", id=result["id"], published=True)
    seen = tune_as(daemon, "d", uid=BOB)
    assert seen["cached"] and seen["id"] == result["id"]
    assert daemon.call("Lookup", BOB, digest="d")
    refusal("Denied", daemon.call, "Forget", BOB, id=result["id"])


def test_users_take_turns_however_many_jobs_one_has_queued(site, daemon):
    site.fake(hold=1)
    clients = []
    for n, uid in enumerate([ALICE] * 6 + [BOB] * 2):
        clients.append(start_tune(daemon, scripted(n=n + 1), uid))
        wait_for_jobs(daemon, running=1, queued=n)
    site.fake(hold=None)
    for client in clients:
        finish(client)
    order = [int(uid) for uid in re.findall(r"outcome=tuned user=(\d+)", daemon.log)]
    assert order[:4] == [ALICE, BOB, ALICE, BOB]


def test_one_users_slow_compiles_block_no_others_lookup_or_job(site):
    daemon = site.daemon({"runners": 1})
    sources = [scripted(file=KERNELS / "scripted.cu", n=n) for n in (1, 2, 3)]
    stuck = [start_tune(daemon, source, ALICE, compiler=COMPILER) for source in sources]
    wait_for(
        lambda: sorted(job["phase"] for job in jobs(daemon)) == ["identifying"] + ["queued"] * 2
    )
    assert daemon.tune_raw(scripted(), BOB)["verified"]
    for uid in (ALICE, BOB):
        assert bool(daemon.tune_raw(scripted(), uid, mode="lookup")) == (uid == BOB)
    assert outcomes(daemon) == {"tuned": 1, "missed": 1, "cached": 1}
    for connection in stuck:
        connection.close()


def test_each_user_has_limits_of_their_own(site):
    limits = {"user_connections": 2, "user_jobs": 1, "user_results": 1, "user_bytes": "1M"}
    daemon = site.daemon(limits)
    with daemon.connect(ALICE) as one, daemon.connect(ALICE), daemon.connect(ALICE) as refused:
        refusal("LimitReached", next, refused.replies())
        for _ in range(20):
            one.call("Upload", data="A" * 60000)
        refusal("LimitReached", one.call, "Import", bytes(500000))
        assert takes_payload(daemon, 500000, BOB)
    wait_for(lambda: status(daemon)["connections"] == 1)
    site.fake(hold=1)
    running = start_tune(daemon, uid=ALICE)
    wait_for_jobs(daemon, running=1)
    refusal("LimitReached", daemon.tune_raw, scripted(n=1), ALICE)
    queued = start_tune(daemon, uid=BOB)
    site.fake(hold=None)
    assert finish(running)["verified"] and finish(queued)["verified"]
    refusal("LimitReached", daemon.tune_raw, scripted(n=1), ALICE)
    assert len(daemon.call("List", all=True)["results"]) == 2


def test_no_worker_serves_two_users_and_each_has_a_cache_of_their_own(daemon):
    workers = []
    for n, uid in enumerate((ALICE, ALICE, BOB, ALICE)):
        daemon.tune_raw(scripted(n=n + 1, file=KERNELS / "scripted.cu"), uid)
        workers += daemon.children("tuned-worker")
    assert len(workers) == 4 and workers[0] == workers[1] and len(set(workers)) == 3
    assert not any(map(is_running, workers[:3]))
    assert sorted(os.listdir(f"{daemon.db}.cache")) == [str(ALICE), str(BOB)]
