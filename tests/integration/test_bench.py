"""The benchmark's scripts, as far as they run without a GPU."""

import json
import sys

from harness import BUILD, ROOT, by_block, scripted

BENCH = ROOT / "tests/bench"


def test_the_scorer_gives_regret_floor_and_speed_and_fails_a_slow_pick(site):
    rows = [
        {"parameters": {"block": block}, "carveout": -1, "status": "ok", "time_us": us}
        for block, us in {32: 10.0, 64: 12.0}.items()
    ]
    oracle = site.write("oracle.json", json.dumps({"k": rows}))
    site.write("oracle.floor.json", json.dumps({"k": 0.5}))
    peer = site.write("peer.json", json.dumps({"k": {"wall_s": 8, **rows[1]}}))

    def score(pick, status):
        site.write("ours/k.json", json.dumps({"best": pick, "candidates": rows, "elapsed_s": 2}))
        command = [sys.executable, BENCH / "judges/score.py", oracle, "ours", "--peer", peer]
        return site.run(command, status=status).stdout

    good = score(rows[0], 0)
    assert "floor 0.50 s, 4.0x that" in good and "peer regret 1.200" in good
    assert "regret 1.000 mean" in good and "4.0x as fast as the peer" in good
    assert "1.200 worst" in score(rows[1], 1)


def test_two_builds_are_compared_from_empty_caches(site):
    request = site.write_request(scripted(by_block({64: 10000}, 30000)), "k.json")
    words = [request, "--runs=2", "--build", BUILD, "--against", BUILD]
    lines = site.run([sys.executable, BENCH / "large.py", *words]).stdout.splitlines()
    assert all("4 tried" in lines[i] for i in (0, 1, 2)) and "the other" in lines[1]
    assert lines[3].endswith("regret 1.000") and lines[5].endswith("x as long")
    assert lines[4].startswith("  floor ")
