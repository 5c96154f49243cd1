"""One tuning for a range of sizes."""

import json
import math
import random
import statistics
import sys

import pytest

from harness import ROOT, SHARED, Mode, refusal
from harness.whole import BY_SIZE, ask_library, ranged

sys.path.insert(0, str(ROOT / "python"))
import gpu_tuned
from gpu_tuned import _sizes

OK, NO_DAEMON, INVALID = 0, 3, -1


def table_of(result):
    """Each range of n, with its winners' blocks."""
    sizes = result["sizes"]
    return [
        (*row["sizes"]["n"], [sizes["winners"][i]["parameters"]["block"] for i in row["winners"]])
        for row in sizes["ranges"]
    ]


def measured(result, name="n"):
    return [row["sizes"][name] for row in result["sizes"]["measured"]]


def best_at(daemon, request, **size):
    flags = [f"--at={name}={value}" for name, value in size.items()]
    return daemon.tune(request, *flags)["best"]


def test_each_part_of_a_range_gets_its_winner(daemon, both_drivers):
    result = daemon.tune(ranged())
    (low, edge, small), *_, (after, high, large) = table_of(result)
    assert (low, small, high, large) == (100, [32], 20000, [128])
    assert 2000 <= edge < after <= 3600
    assert result["problem"] == {"n": 20000} and result["best"]["grid"] == [157, 1, 1]
    single = result["sizes"]["single"]
    assert result["sizes"]["winners"][single["winner"]]["parameters"] == {"block": 64}
    assert single["worst_regret"] == pytest.approx(1.5, rel=0.1)
    text = " ".join(daemon.tunectl("show", result["id"]).stdout.split())
    assert f"n=100..{edge} block=32" in text and "best single configuration is block=64" in text
    assert "Time against size SIZE WINNER TIME BASELINE SPEEDUP n=100 block=32" in text
    assert "n=100..20000" in daemon.tunectl("list").stdout
    page = daemon.tunectl("report").stdout
    assert page.count("<title>n=") == 2 * len(measured(result))


def test_any_size_is_answered_from_the_store_with_its_own_grid(site, daemon):
    path = site.write_request(ranged())
    daemon.tune(path)
    for n, block in (100, 32), (1001, 32), (19999, 128):
        result = daemon.tune(path, "--at", f"n={n}")
        assert result["cached"] and result["problem"] == {"n": n} and "candidates" not in result
        assert (result["best"]["block"][0], result["best"]["grid"][0]) == (block, -(-n // block))
    for flag, cause in ("n=99", "100 to 20000"), ("m=1", "no range or list named m"), ("n", "="):
        assert cause in daemon.tunectl("tune", path, "--at", flag, status=2).stderr
    assert "sizes" not in daemon.tune(path, "--set", "n=500")
    assert table_of(daemon.tune(path, "--set", "n=10..90")) == [(10, 90, [32])]


def test_sizes_that_are_prime_or_just_past_a_multiple_are_checked(daemon):
    sizes = measured(daemon.tune(ranged()))
    primes = [n for n in sizes if all(n % d for d in range(2, math.isqrt(n) + 1))]
    assert len(primes) >= 8 and any(n % 1024 == 1 for n in sizes)


@pytest.mark.parametrize("wrong", ["n % 2", "n < 150", "n % 1024 == 1", "n % 8 == 4 and 200 < n"])
def test_a_winner_that_is_wrong_at_some_size_is_used_nowhere(daemon, wrong):
    result = daemon.tune(ranged(mode=f"{Mode.ONE_WRONG:d} if block == 128 and {wrong} else 0"))
    assert [row[2] for row in table_of(result)] == [[32], [64]]
    assert result["best"]["parameters"] == {"block": 64} and result["best"]["grid"][0] == 313
    assert result["best"]["time_us"] == pytest.approx(30, rel=0.01)
    assert "block=128 passes at the largest size, but not at n=" in result["warnings"][0]
    [row] = [row for row in result["candidates"] if row["parameters"] == {"block": 128}]
    assert row["status"] == "wrong_result" and row["reason"].startswith("at n=")
    assert "time_us" not in row


def test_a_winner_stops_where_it_can_no_longer_launch(daemon):
    request = ranged("20000 if block == 32 else 50000")
    request["launch"]["shared"] = "n * 40 if block == 32 else 0"
    (_, edge, small), (_, _, large) = table_of(daemon.tune(request))
    assert (small, large) == ([32, 256], [256]) and 2000 < edge <= 227 * 1024 // 40


def test_a_constraint_on_the_size_holds_at_lookup(site, daemon):
    request = ranged(
        "20000 if block == 128 else 30000 if block == 64 else 50000",
        {"from": 256, "to": 16384},
        mode=f"{Mode.ONE_WRONG:d} if block == 128 and n % 128 else 0",
        constraints=["block != 128 or n % block == 0"],
    )
    result = daemon.tune(request)
    assert table_of(result) == [(256, 16384, [128, 64])] and not result["warnings"]
    assert any(n % 256 == 128 and n > 1024 for n in measured(result))
    assert [best_at(daemon, request, n=n)["block"][0] for n in (1280, 1281)] == [128, 64]
    configs = ask_library(site, daemon.socket, request, 1280, 1281)
    assert [config["block"] for config in configs] == [128, 128, 64]


def test_a_constraint_that_the_parameters_settle_is_no_condition(daemon):
    result = daemon.tune(ranged(constraints=["block != 32 or n < 700 or n > 1500"]))
    conditions = {w["parameters"]["block"]: w.get("when") for w in result["sizes"]["winners"]}
    assert conditions.pop(32) == "((n < 700) or (n > 1500))" and set(conditions.values()) == {None}


def test_sizes_that_the_baseline_does_not_allow_are_neither_tried_nor_answered(site, daemon):
    request = ranged(sizes={"from": 1, "to": 6000}, constraints=["n % 6 == 0"])
    assert {n % 6 for n in measured(daemon.tune(request))} == {0}
    assert all(best_at(daemon, request, n=n)["grid"][0] for n in range(6, 6001, 666))
    failed = daemon.tunectl("tune", site.write_request(request), "--at", "n=7", status=2)
    assert "no winner's constraints and launch allow n=7" in failed.stderr


def test_no_winner_answers_where_the_baseline_gave_no_reference(site, daemon):
    request = ranged("20000 if block == 32 else 50000", {"from": 256, "to": 4096})
    request["constraints"] = ["n % block == 0"]
    assert best_at(daemon, request, n=768)["block"][0] == 32
    daemon.tunectl("tune", site.write_request(request), "--at", "n=288", status=2)


def test_a_winner_fits_the_gpu_also_where_no_corner_is_allowed(daemon):
    request = ranged(
        "20000 if block == 32 else 50000", {"from": 96, "to": 96 * 700}, blocks=(32, 96)
    )
    request.update(baseline={"block": 96}, constraints=["n % 96 == 0"])
    request["launch"]["shared"] = "n * 8 if block == 32 else 0"
    result = daemon.tune(request)
    assert "(n * 8) <= 232448" in [w["when"] for w in result["sizes"]["winners"]][-1]
    blocks = [best_at(daemon, request, n=96 * k)["block"][0] for k in (1, 200, 303, 341, 700)]
    assert blocks == [32, 32, 96, 96, 96]


def test_each_axis_is_awkward_alone_too(daemon):
    wrong = f"{Mode.ONE_WRONG:d} if block == 32 and (m + n) % 2 else 0"
    request = ranged("20000 if block == 32 else 50000", {"from": 256, "to": 512}, mode=wrong)
    request["problem"]["m"] = {"from": 256, "to": 512}
    assert daemon.tune(request)["best"]["block"][0] == 256


def test_a_step_and_a_list_keep_to_their_values(daemon):
    stepped = daemon.tune(ranged(sizes={"from": 104, "to": 9000, "step": 100}))
    assert {n % 100 for n in measured(stepped)} == {4} and stepped["problem"] == {"n": 8904}
    listed = daemon.tune(ranged(sizes=[9000, 10, 500]))
    assert measured(listed) == [10, 500, 9000]
    assert table_of(listed) == [(10, 500, [32]), (9000, 9000, [128])]


def test_two_sizes_span_a_grid(site, daemon):
    request = ranged(f"20000 if block == 64 and mode else {BY_SIZE.replace('20000', '25000')}")
    request["problem"]["mode"] = [0, 1]
    request["problem"]["k"] = {"from": 1, "to": 4}
    request["problem"]["n"] = {"from": 1000, "to": 8000}
    path = site.write_request(request)
    picks = {
        (mode, n): best_at(daemon, path, mode=mode, n=n, k=3)["block"][0]
        for mode in (0, 1)
        for n in (1600, 5000)
    }
    assert picks == {(0, 1600): 32, (0, 5000): 128, (1, 1600): 64, (1, 5000): 64}
    assert "k has a range too" in daemon.tunectl("tune", path, "--at=n=2000", status=2).stderr


def test_the_winner_follows_the_waves_between_the_measured_sizes(site, daemon):
    def ns(m, n, block, rows):
        waves = -(-(-(-n // block) * -(-m // rows)) // 132)
        return 30000 + (8000 + 40 * block * rows) * waves

    grid = ["ceil_div(n, block)", "ceil_div(m, rows)"]
    request = ranged(
        f"30000 + (8000 + 40 * block * rows) * ceil_div({' * '.join(grid)}, 132)",
        {"from": 64, "to": 1024},
    )
    request["problem"]["m"] = {"from": 16, "to": 512}
    request["parameters"]["rows"] = [1, 3, 8, 20]
    request["baseline"]["rows"] = 1
    request["launch"]["grid"] = grid
    result = daemon.tune(request)
    draw, regrets = random.Random(1), []
    for _ in range(300):
        size = {"m": round(16 * 32 ** draw.random()), "n": round(64 * 16 ** draw.random())}
        best = min(ns(**size, block=b, rows=r) for b in (32, 64, 128, 256) for r in (1, 3, 8, 20))
        regrets.append(ns(**size, **_sizes.choose(result["sizes"], size)["parameters"]) / best)
    assert statistics.geometric_mean(regrets) < 1.01 and sum(r > 1.1 for r in regrets) <= 3
    assert len(result["sizes"]["ranges"]) <= 8
    assert "up to 132 blocks" in daemon.tunectl("show", result["id"]).stdout
    page = daemon.tunectl("report").stdout
    assert "up to 132 blocks" in page and "<th>Where" in page


def by_k(ns, k=(100, 10**5), **more):
    """The size `k` sets the grid, the time and the faults, and no buffer."""
    request = ranged(ns, 64, **more)
    request["problem"]["k"] = {"from": k[0], "to": k[1]}
    request["launch"]["grid"] = ["ceil_div(k, block)"]
    return request


def blocks_at(result, sizes):
    return {_sizes.choose(result["sizes"], size)["parameters"]["block"] for size in sizes}


def test_no_waves_are_made_up_for_a_kernel_that_has_none(daemon):
    result = daemon.tune(by_k("(20000 + k) * (100 if block == 256 else 105) // 100"))
    assert blocks_at(result, ({"k": k} for k in range(100, 10**5, 97))) == {256}


def test_the_best_that_is_right_follows_any_number_that_are_wrong(daemon):
    wrong = f"{Mode.ONE_WRONG:d} if block < 224 and k % 2 else 0"
    ns = "400000 if block == 256 else 70000 if block == 224 else 20000 + 50 * block"
    result = daemon.tune(by_k(ns, blocks=range(32, 257, 32), mode=wrong))
    assert blocks_at(result, [{"k": 100}, {"k": 77777}]) == {224}


def test_a_size_gets_the_best_tile_that_divides_it(daemon):
    request = by_k("20000 + 400000 // (tile + 4)", (64, 10**5), blocks=[256])
    request["parameters"]["tile"], request["baseline"]["tile"] = [1, 16, 32, 64], 1
    table = daemon.tune(request | {"constraints": ["k % tile == 0"]})["sizes"]
    for k in range(64, 8192, 8):
        tile = _sizes.choose(table, {"k": k})["parameters"]["tile"]
        assert tile == max(each for each in (1, 16, 32, 64) if k % each == 0), k


@pytest.mark.parametrize("wrong", ["k % 2", "20 < k < 2900"])
def test_a_winner_is_checked_along_an_equation_that_ties_its_sizes(daemon, wrong):
    mode = f"{Mode.ONE_WRONG:d} if block == 32 and {wrong} else 0"
    request = by_k("20000 if block == 32 else 40000", (10, 3000), mode=mode)
    request["problem"]["m"] = {"from": 30, "to": 9000}
    result = daemon.tune(request | {"constraints": ["block != 32 or m == 3 * k"]})
    assert blocks_at(result, ({"m": 3 * k, "k": k} for k in range(10, 3000, 7))) == {256}


def test_the_baseline_answers_where_a_block_that_follows_the_size_is_too_large(daemon):
    request = by_k("20000 if block == 1100 else 40000", (100, 1100), blocks=[256, 1100])
    request["launch"] |= {"block": ["ceil_div(k, ceil_div(k, block))"]}
    result = daemon.tune(request)
    assert [blocks_at(result, [{"k": k}]) for k in (200, 1056)] == [{1100}, {256}]


def test_each_listed_value_gets_the_even_sizes_that_are_not_round(daemon):
    wrong = f"{Mode.ONE_WRONG:d} if block == 32 and c == 4 and n % 4 == 2 else 0"
    request = ranged("20000 if block == 32 else 50000", {"from": 64, "to": 4096}, mode=wrong)
    request["problem"]["c"] = [3, 4]
    assert best_at(daemon, request, c=4, n=1002)["block"][0] == 256


def test_the_baseline_answers_where_a_winners_cluster_does_not_divide_its_grid(daemon):
    request = ranged("20000 if block == 32 else 50000", {"from": 8192, "to": 16384})
    request["launch"]["cluster"] = "2 if block == 32 else 1"
    assert [best_at(daemon, request, n=n)["block"][0] for n in (8200, 9024)] == [256, 32]


def test_a_baseline_that_fails_at_an_awkward_size_says_which(daemon):
    message = refusal(daemon, ranged(mode=f"{Mode.PAST_END:d} if n % 2 else 0"))
    assert "at n=" in message and "writes where it must not" in message and '"step"' in message


def test_what_differs_only_at_awkward_sizes_is_another_job(daemon):
    one, other = (ranged(20000, {"from": 64, "to": 128}, blocks=[256]) for _ in range(2))
    other["args"][0]["count"] = "ceil_div(n, 4) * 4"
    assert daemon.tune(one)["id"] != daemon.tune(other)["id"]


def test_sizes_share_their_binaries_and_each_winner_has_its_own(site, daemon):
    request = ranged(sizes=[100, 9000], blocks=(32, 128, 256))
    signature = "scripted(float *y, const float *, int, long long, int, float)"
    kernel = site.write("k.cu", f"template <int B> __global__ void {signature} {{ *y = B; }}")
    request["kernel"] = {"file": str(kernel), "name": "scripted<{block}>"}
    small = daemon.tune(request, "--at", "n=100", "--save-image", "small.cubin")
    assert [k["name"] for k in site.json("inspect", "small.cubin")["kernels"]] == [small["symbol"]]
    configs = ask_library(site, daemon.socket, request, 100, 9000)
    instances = [config["steps"][0]["symbol"].split("ILi")[1].split("E")[0] for config in configs]
    assert instances == ["128", "32", "128"] and "ILi32E" in small["symbol"]


def test_the_library_chooses_with_and_without_a_daemon(site, daemon):
    sizes = [101, -101, 19999, -19999, 20001, -20001]
    _, *configs = ask_library(site, daemon.socket, ranged(), *sizes)
    assert [c["status"] for c in configs] == [OK] * 4 + [INVALID] * 2
    assert [c["steps"][0]["grid"][0] for c in configs[:4]] == [4, 4, 157, 157]
    assert "not among the tuned sizes" in configs[4]["message"] and not configs[5]["steps"]
    assert len(daemon.json("list")) == 1
    _, *configs = ask_library(site, site.path / "absent", ranged(), *sizes)
    assert [c["status"] for c in configs] == [NO_DAEMON] * 4 + [INVALID] * 2
    assert [c["steps"][0]["grid"][0] for c in configs[:4]] == [1, 1, 79, 79]


def test_python_chooses_from_the_table(daemon):
    request = ranged(constraints=["block != 32 or n % 2 == 0"])
    with open(request["kernel"]["file"], "rb") as file:
        kernels = {request["kernel"]["file"]: file.read()}
    request["problem"]["n"] = range(100, 20001)
    options = gpu_tuned.Options(socket=daemon.socket)
    for cached in False, True:
        config = gpu_tuned.tune_request(request, kernels, options=options)
        assert (config.cached, config.grid) == (cached, (157, 1, 1))
        assert [config.at(n=n).grid[0] for n in (1000, 1001, 10001)] == [32, 16, 79]
    with pytest.raises(gpu_tuned.BadRequest, match="not among the tuned sizes"):
        config.at(n=99)


def test_a_table_survives_export_and_import(site, daemon):
    result = daemon.tune(ranged())
    other = site.daemon()
    other.tunectl("import", "-", input=daemon.tunectl("export").stdout)
    again = other.tune(ranged(), "--at", "n=777")
    assert again["cached"] and again["sizes"] == result["sizes"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"problem": {"n": {"from": 0, "to": 9}}}, "problem.n.from: 0 is out of range"),
        ({"problem": {"n": {"from": 9, "to": 5}}}, "problem.n.to: 5 is out of range"),
        ({"problem": {"n": {"from": 9}}}, "problem.n.to is missing"),
        ({"problem": {"n": []}}, "the list is empty"),
        ({"problem": dict.fromkeys("abcdn", (1, 2))}, "at most 4 values can be ranges"),
        ({"problem": dict.fromkeys("mn", tuple(range(1, 10)))}, "make 81 sizes"),
        ({"parameters": {"block": {"from": 256, "to": "n // 50"}}}, "cannot follow such a size"),
        ({"kernel": {"file": "k", "name": "k<{n}>"}}, "cannot follow such a size"),
        (
            {"kernel": {"file": "k", "name": "k", "defines": {"N": "n"}}},
            "cannot follow such a size",
        ),
    ],
)
def test_a_bad_range_is_refused_with_the_cause(site, change, cause):
    path = site.write_request({**ranged(), **change})
    assert cause in site.tunectl("space", path, status=2).stderr


@pytest.mark.gpu
@pytest.mark.skipif(not (SHARED / "whole").exists(), reason="needs the shared requests")
def test_the_shared_range_tunes(daemon):
    result = daemon.tune(SHARED / "whole" / "sizes.json")
    assert table_of(result)[0][0] == 1000 and table_of(result)[-1][1] == 10**8, json.dumps(result)
