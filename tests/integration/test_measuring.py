"""The fastest candidate wins, at little cost, and only on undisturbed timings."""

import json
import re

import pytest

from harness import (
    KERNELS,
    Mode,
    by_block,
    compile_kernel,
    scripted,
    statuses,
    tune_parameters,
    wait_for,
    workload,
)

BLOCKS = range(32, 1025, 32)
BOWL = "20000 + (block - 640) ** 2 // 4"


def by_macro(defines, **parameters):
    request = scripted(blocks=(64,), file=KERNELS / "scripted.cu")
    request["kernel"] |= {"name": "by_macro", "defines": defines}
    request["parameters"] |= parameters
    request["baseline"] |= {name: values[0] for name, values in parameters.items()}
    return request | {"args": request["args"][:3]}


def measured(result):
    return {c["parameters"]["block"] for c in result["candidates"] if c["status"] != "skipped"}


def test_a_kernel_shorter_than_a_launch_is_timed_in_batches(both_drivers, daemon):
    result = daemon.tune(scripted(ns=by_block({128: 1000}, 2000)))
    assert result["best"]["parameters"] == {"block": 128}
    assert 1 <= result["best"]["time_us"] < 3.5 and result["best"]["spread"] < 0.05


def test_a_clear_loser_gets_one_sample_and_the_winner_several(both_drivers, daemon):
    result = daemon.tune(scripted(ns=by_block({64: 100000, 128: 900000}, 110000)))
    samples = {c["parameters"]["block"]: c["samples"] for c in result["candidates"]}
    assert samples[128] == 1 and samples[64] >= 3
    phases = result["phases"]
    assert 0 < phases["gpu_busy_s"] and 0 < phases["check_s"] < result["elapsed_s"]


def test_a_tie_keeps_the_baseline_and_the_default_carveout(both_drivers, site):
    site.fake(noise=8)
    daemon = site.daemon()
    request = scripted(ns=by_block({96: 199600}, 200000), blocks=BLOCKS, baseline=256)
    request["launch"]["carveout"] = "auto"
    for _ in range(5):
        best = daemon.tune(request, "--force")["best"]
        assert (best["parameters"], best["carveout"]) == ({"block": 256}, -1)


def test_a_small_real_gain_is_found_through_noise(site):
    site.fake(noise=30)
    request = scripted(ns=by_block({96: 96000}, 100000), blocks=BLOCKS)
    assert site.daemon().tune(request)["best"]["parameters"] == {"block": 96}


def test_block_and_carveout_are_searched_together(daemon):
    result = daemon.tune(workload("gather", cubin=True, n=4096))
    at_default = min(c["time_us"] for c in result["candidates"] if c["carveout"] == -1)
    assert result["best"]["carveout"] >= 0 and result["best"]["time_us"] < 0.8 * at_default
    assert "carveout" in result["why"]


@pytest.mark.parametrize("before", [[], ["--budget=6"]])
def test_an_exhaustive_search_times_the_carveouts_that_another_left_out(daemon, before):
    request = scripted(ns=by_block({32: 20000}, 90000), blocks=range(32, 513, 32), baseline=32)
    request["launch"] |= {"carveout": "auto", "shared": 20000}
    assert daemon.tune(request, *before)["search"]["untimed_carveouts"] > 0
    result = daemon.tune(request, "--exhaustive")
    assert not result["cached"] and not result["search"].get("untimed_carveouts")
    anew = daemon.tune(request, "--exhaustive", "--force")
    assert len(result["candidates"]) == len(anew["candidates"])


def test_a_list_of_carveouts_is_kept_to_one_for_each_split(daemon):
    request = scripted(blocks=(64,))
    request["launch"]["carveout"] = [30, 40, 100]
    assert [c["carveout"] for c in daemon.tune(request)["candidates"]] == [30, 100]


def test_a_misspelt_macro_is_named_and_its_variants_share_one_measurement(daemon):
    result = daemon.tune(by_macro({"NS": "ns", "MOED": "m"}, ns=[40000, 20000], m=[0, 1]))
    (warning,) = result["warnings"]
    assert "MOED" in warning
    twins = [c for c in result["candidates"] if c["parameters"]["ns"] == 20000]
    assert len(twins) == 2 and twins[0]["samples"] == twins[1]["samples"] >= 3


def test_a_variant_that_does_not_compile_costs_only_itself(both_drivers, daemon):
    result = daemon.tune(by_macro({"MODE": "m"}, m=[0, -1]))
    failed = next(c for c in result["candidates"] if c["parameters"]["m"] == -1)
    assert failed["status"] == "compile_error" and "does not compile" in failed["reason"]


def test_cold_cache_timing_has_its_own_key(both_drivers, daemon):
    warm = daemon.tune(scripted())
    cold = daemon.tune(scripted(measure={"cache": "cold"}))
    assert not cold["cached"] and cold["id"] != warm["id"]


def test_a_budget_gives_the_best_so_far_and_the_next_request_resumes(daemon):
    request = scripted(ns=BOWL, blocks=BLOCKS)
    first = daemon.tune(request, "--budget", "6")
    assert len(measured(first)) == 6 and first["search"]["effort"] == "partial"
    assert len(first["candidates"]) == 32
    more = daemon.tune(request, "--budget", "12")
    assert measured(first) < measured(more) and len(measured(more)) == 12
    whole = daemon.tune(request)
    assert whole["search"]["effort"] == "exhaustive" and not whole["cached"]
    assert abs(whole["best"]["parameters"]["block"] - 640) <= 32


def test_another_size_seeds_the_search(daemon):
    needle = by_block({736: 10000}, 50000)
    daemon.tune(scripted(ns=needle, blocks=BLOCKS))
    result = daemon.tune(scripted(ns=needle, blocks=BLOCKS, n=2048), "--budget", "3")
    assert result["best"]["parameters"] == {"block": 736}


def test_a_lookup_can_give_the_nearest_size_as_a_hint(daemon):
    ns = "10000 if block == (64 if n < 5000 else 128) else 50000"
    for n in (1024, 65536):
        daemon.tune(scripted(ns=ns, n=n))
    assert daemon.tune_raw(scripted(ns=ns, n=30000), mode="lookup") is None
    hint = daemon.tune_raw(scripted(ns=ns, n=30000), mode="lookup", hint=True)
    assert hint["hint"] and not hint["verified"]
    assert (hint["best"]["block"], hint["best"]["grid"]) == ([128, 1, 1], [235, 1, 1])
    assert len(daemon.json("list")) == 2


def test_a_space_too_costly_to_exhaust_is_searched_by_the_model(daemon):
    request = scripted(ns="20000 + 40 * ((a - 70) ** 2 + (b - 20) ** 2 + (c - 45) ** 2)", n=64)
    request["parameters"] = {"block": [64], **{p: {"from": 1, "to": 100, "step": 1} for p in "abc"}}
    request["baseline"] = {"block": 64, "a": 1, "b": 1, "c": 1}
    result = daemon.tune(request)
    assert result["search"]["effort"] == "settled" and result["search"]["tried"] <= 2100
    assert result["search"]["combinations"] == 1e6 and result["best"]["time_us"] < 21.5


def test_shards_cover_the_space_and_merge_to_the_same_winner(daemon):
    request = scripted(ns=by_block({736: 10000}, 50000), blocks=BLOCKS)
    shards = [daemon.tune_raw(request, shard={"index": i, "count": 3}) for i in range(3)]
    assert sorted(b for s in shards for b in measured(s) - {32}) == list(BLOCKS)[1:]
    assert daemon.json("list") == []
    rows = [c for shard in shards for c in shard["candidates"]]
    # A false time can reach the finals, but not win them.
    next(c for c in rows if c["parameters"]["block"] == 64)["time_us"] = 9.0
    call = tune_parameters(request, merge="rows")
    call["files"].append({"name": "rows", "role": "data", "text": json.dumps(rows)})
    merged = daemon.call("Tune", **call)["result"]
    assert merged["best"]["parameters"] == {"block": 736}
    assert merged["search"]["effort"] == "exhaustive"


def merge(daemon, request, rows):
    """`rows` are (parameters, carveout, a time or a status)."""
    rows = [
        {"parameters": parameters, "carveout": carveout}
        | (
            {"status": end, "reason": "so"}
            if isinstance(end, str)
            else {"status": "ok", "time_us": end}
        )
        for parameters, carveout, end in rows
    ]
    call = tune_parameters(request, merge="rows")
    call["files"].append({"name": "rows", "role": "data", "text": json.dumps(rows)})
    return daemon.call("Tune", **call)["result"]


@pytest.mark.parametrize(
    "times", [{64: 1.0, 128: 20.0, 256: 50.0}, {64: 500.0, 128: 200.0, 256: 500.0}, {}]
)
def test_merged_times_that_are_false_or_missing_do_not_hide_the_best(daemon, times):
    rows = [({"block": block}, -1, time) for block, time in times.items()]
    result = merge(daemon, scripted(ns=by_block({128: 20000}, 50000)), rows)
    assert result["best"]["parameters"] == {"block": 128}


def test_a_merged_finalist_whose_binary_fails_is_dropped(daemon):
    result = merge(daemon, by_macro({"MODE": "m"}, m=[0, -1]), [({"block": 64, "m": -1}, -1, 1.0)])
    assert statuses(result, "m") == {0: "ok", -1: "compile_error"}


def test_a_merged_timeout_at_one_carveout_spares_the_others(daemon):
    request = scripted(blocks=(32, 64), ns=by_block({64: 10000}, 50000))
    request["launch"]["carveout"] = [0, 100]
    rows = [({"block": 64}, 100, "timeout"), ({"block": 64}, 0, 10.0)]
    assert merge(daemon, request, rows)["best"]["parameters"] == {"block": 64}


def test_a_time_limit_hands_the_search_to_the_model(site):
    site.fake(delay_ms=5)
    request = scripted(ns="200000 + 200 * (a - 60) ** 2", blocks=(64,), n=64)
    request["parameters"]["a"] = {"from": 1, "to": 400, "step": 1}
    request["baseline"]["a"] = 1
    tried = site.daemon().tune(request, "--time", "2")["candidates"]
    assert any(1 < c["parameters"]["a"] < 150 for c in tried if c["status"] == "ok")


def test_a_time_limit_cuts_a_run_of_stalls_short(daemon):
    request = scripted(blocks=BLOCKS, mode=by_block({32: Mode.CORRECT}, Mode.STALL))
    result = daemon.tune(request | {"measure": {"timeout_ms": 400}}, "--time", "1", "--exhaustive")
    assert list(statuses(result).values()).count("timeout") <= 3
    assert result["search"]["effort"] == "partial"


def test_slow_candidates_after_a_fast_baseline_do_not_outlast_the_services_limit(site):
    request = scripted(by_block({32: 20_000}, 400_000_000), blocks=BLOCKS)
    request["launch"] |= {"carveout": "auto", "shared": 4096}
    result = site.daemon({"job_s": 2}).tune(request, "--exhaustive")
    assert result["best"]["parameters"] == {"block": 32} and result["search"]["effort"] == "partial"
    assert result["phases"]["gpu_busy_s"] < 4.5


def test_a_budget_counts_the_baseline_and_nothing_that_is_pruned(daemon):
    many = by_macro({"NS": "ns"}, ns=list(range(20000, 20017)))
    assert daemon.tune(many, "--budget", "1")["search"]["tried"] == 1
    request = scripted(blocks=range(64, 4097, 64))
    daemon.tune(request, "--budget", "6")
    assert list(statuses(daemon.tune(request, "--budget", "12")).values()).count("ok") == 12


def test_equal_code_under_another_name_is_a_miss(daemon):
    text = "namespace NAME { __global__ void k(float *y) { *y = 1; } }"
    for name in "ab":
        request = scripted(file=compile_kernel(text.replace("NAME", name)), verify=False)
        request["kernel"]["name"] = "k"
        del request["args"][1:]
        assert daemon.tune(request)["symbol"] == f"_ZN1{name}1kEPf"


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"neighbour": 1}, "another process"),
        ({"neighbour": 2}, "another"),
        ({"throttle": 1}, "heat"),
    ],
)
def test_a_disturbed_result_is_marked_and_never_replaces_a_clean_one(site, setting, words):
    daemon = site.daemon(config={"quiet_wait_s": 0.05})
    site.fake(**setting)
    disturbed = daemon.tune(scripted())
    assert disturbed["disturbed"] and words in disturbed["warnings"][0]
    site.fake(**dict.fromkeys(setting))
    clean = daemon.tune(scripted())
    assert not clean["cached"] and not clean["disturbed"]
    assert all(c["time_us"] < 25 for c in clean["candidates"])
    site.fake(**setting)
    daemon.tune(scripted(), "--force")
    (stored,) = daemon.json("list")
    assert not stored["disturbed"] and stored["best"] == clean["best"]


def test_timings_are_taken_again_when_a_neighbour_comes_and_goes(site):
    daemon = site.daemon(config={"quiet_wait_s": 60})
    site.fake(hold=1)
    client = daemon.spawn("tune", site.write_request(scripted()), "--json")
    wait_for(lambda: daemon.call("Jobs")["jobs"] and daemon.children("tuned-worker"))
    site.fake(neighbour=1, hold=0)
    wait_for(lambda: daemon.call("Jobs")["jobs"][0].get("phase") == "waiting")
    site.fake(neighbour=0)
    result = json.loads(client.communicate()[0])
    assert not result["disturbed"] and all(c["time_us"] < 25 for c in result["candidates"])


def test_the_key_follows_the_code_and_not_the_file(daemon):
    text = (KERNELS / "scripted.cu").read_text()
    unrelated = text + "__global__ void other(int *p) { *p = 1; }\n"
    first = daemon.tune(scripted())
    for image in (compile_kernel(text, options=["-lineinfo"]), compile_kernel(unrelated)):
        assert daemon.tune(scripted(file=image))["id"] == first["id"]
    changed = compile_kernel(text.replace("2 * x[i] + 1", "3 * x[i] + 1"))
    assert not daemon.tune(scripted(file=changed))["cached"]


def test_a_source_is_keyed_by_its_code_and_headers(daemon):
    site = daemon.site
    text = (KERNELS / "scripted.cu").read_text().replace("2 * x[i] + 1", "SCALE * x[i] + 1")

    def cached(folder, header, extra="", **kernel):
        site.write(f"{folder}/scale.h", header)
        request = scripted(file=site.write(f"{folder}/k.cu", f'#include "scale.h"\n{text}{extra}'))
        request["kernel"] |= kernel
        return daemon.tune(request)["cached"]

    assert not cached("a", "#define SCALE 2")
    assert cached("b", "#define  SCALE  2 // moved", "__global__ void other(int *p) { *p = 1; }")
    assert not cached("a", "#define SCALE 3")
    assert not cached("a", "#define SCALE 2", options=["--fmad=false"])


@pytest.mark.parametrize("change", [{"driver": "590.1"}, {"sm_count": 114}])
def test_another_driver_or_fewer_sms_miss_and_keep_the_old_result(site, change):
    daemon = site.daemon()
    first = daemon.tune(scripted())
    site.fake(**change)
    second = daemon.restart().tune(scripted())
    assert not second["cached"]
    assert {r["id"] for r in daemon.json("list")} == {first["id"], second["id"]}


def test_a_cubin_that_the_gpu_cannot_run_is_explained(site):
    site.fake(arch=80)
    path = site.write_request(scripted(file=compile_kernel("scripted.cu", "cubin", "sm_90")))
    message = site.daemon().tunectl("tune", path, status=2).stderr
    assert "sm_90" in message and "sm_80" in message, message


def test_ptx_that_is_newer_than_the_driver_is_explained(site, daemon):
    ptx = compile_kernel("scripted.cu", "ptx", "sm_90").read_text()
    future = site.write("future.ptx", re.sub(r"\.version \S+", ".version 9.9", ptx))
    message = daemon.tunectl("tune", site.write_request(scripted(file=future)), status=2).stderr
    assert "ISA version 9.9" in message and "this driver is for CUDA" in message, message


def test_a_missing_instantiation_lists_the_kernels(daemon):
    request = by_macro({}, ns=[20000, 30000])
    request["kernel"] = {"file": str(compile_kernel("scripted.cu")), "name": "by_template<{ns}, 0>"}
    missing = daemon.tune(request)["candidates"][-1]
    assert missing["status"] == "compile_error" and "40000" in missing["reason"]
