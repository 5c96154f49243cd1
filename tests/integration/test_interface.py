"""The names that scripts rely on, what makes a request the same one, and the advice in messages."""

import json
import re
import shutil

from harness import KERNELS, WORKLOADS, compile_kernel, scripted


def has(record, names):
    return set(names.split()) <= set(record)


def test_tune_show_and_list_print_the_promised_fields(daemon):
    tuned = daemon.tune(scripted(blocks=(64, 128, 2048)))
    shown, [listed] = daemon.json("show", tuned["id"]), daemon.json("list")
    for result in (tuned, shown, listed):
        assert has(result, "id kernel cached verified driver toolkit speedup elapsed_s warnings")
        assert has(result["device"], "name arch sm_count")
        assert has(result["best"], "parameters block grid shared carveout time_us spread")
        assert has(result["best"], "registers occupancy limiter")
        assert has(result["baseline"], "parameters time_us")
        assert round(result["phases"]["queue_s"], 6) == result["phases"]["queue_s"]
    assert "candidates" not in listed and shown["candidates"] == tuned["candidates"]
    assert [c["status"] for c in tuned["candidates"]] == ["ok", "ok", "unlaunchable"]
    for candidate in tuned["candidates"]:
        assert has(candidate, "parameters carveout")
        assert has(candidate, "time_us" if candidate["status"] == "ok" else "reason")


def test_other_ranges_or_another_argument_type_miss(daemon):
    unsigned = scripted()
    unsigned["args"][2]["type"] = "u32"
    results = [
        daemon.tune(request) for request in (scripted(), scripted(blocks=(32, 64)), unsigned)
    ]
    assert [result["cached"] for result in results] == [False] * 3
    assert len({result["id"] for result in results}) == 3


def test_white_space_key_order_and_location_do_not_miss(site, daemon):
    first = daemon.tune(scripted())
    moved = json.dumps(scripted(file="moved.cubin"), sort_keys=True, separators=(",", ":"))
    path = site.write("elsewhere/request.json", moved)
    shutil.copy(compile_kernel("scripted.cu"), path.with_name("moved.cubin"))
    again = daemon.tune(path)
    assert (again["id"], again["cached"]) == (first["id"], True)


def test_an_overflow_under_a_name_of_thousands_of_characters_stays_readable(site):
    tag = "Tag<" + ", ".join(f"plasma::Cell<{n}, {n}, {n}>" for n in range(1, 150)) + ">"
    source = (WORKLOADS / "deposit.cu").read_text()
    source = source.replace("typename Shape>", "typename Shape, typename>")
    site.write("deposit.cu", "template <typename...> struct Tag {};\n" + source)
    request = json.loads((WORKLOADS / "deposit.json").read_text())
    request["kernel"]["name"] = request["kernel"]["name"][:-1] + f", {tag}>"
    request["parameters"] = {"cx": [8], "cy": [8], "cz": [2, 4]}
    request["baseline"] = {"cx": 8, "cy": 8, "cz": 2}
    report = site.json("tune", site.write_request(request), "--dry-run", "--arch", "sm_90")
    reason = report["candidates"][1]["reason"]
    assert len(tag) > 3000 and len(reason) < 500
    for words in ("plasma::deposit<", "55296", "49152", "cx=8 cy=8 cz=2"):
        assert words in reason


def test_the_suggested_command_reaches_the_same_store(site, daemon):
    path = site.write_request(scripted())
    for flags in (["--socket", daemon.socket], ["--local"], ["--local", "--db", "own.db"]):
        output = site.tunectl(*flags, "tune", path).stdout
        suggested = re.search(r"For more: tunectl (.*)", output)[1]
        assert "scripted" in site.tunectl(*suggested.split()).stdout


def test_a_narrow_terminal_breaks_no_word(daemon):
    path = daemon.site.write_request(scripted())
    lines = daemon.tunectl("tune", path, env={"COLUMNS": 50}).stdout.splitlines()
    assert all(len(line) <= 50 for line in lines[1:-1])


def test_missing_flags_are_named(site):
    source = KERNELS / "scripted.cu"
    assert "tunectl inspect" in site.tunectl("tune", source, "--n", 64, status=2).stderr
    named = ["tune", source, "--n", 64, "--kernel", "scripted"]
    assert "with --arg" in site.tunectl(*named, status=2).stderr
    assert "args" not in site.json("request", *named[1:], "--no-verify")
    assert "--no-verify" in site.tunectl(*named, "--arg", "x:f32[n]:in", status=2).stderr


def test_without_a_home_the_message_offers_db_and_that_works(site):
    path = site.write_request(scripted(file=KERNELS / "scripted.cu"))
    env = {"HOME": site.write("file", "") / "home", "XDG_CACHE_HOME": None}
    assert "--db FILE" in site.tunectl("--local", "tune", path, env=env, status=1).stderr
    assert site.json("--local", "--db", "own.db", "tune", path, env=env)["verified"]


def test_a_toolkit_that_is_met_through_its_library_first_is_listed_once(site):
    root = site.write("cuda/bin/nvcc", "").parent.parent
    library = site.write("cuda/lib64/libnvrtc.so.99", "")
    site.write("cuda/lib64/libnvrtc-builtins.so.99.1", "")
    env = {"GPU_TUNED_TOOLKITS": library, "CUDA_HOME": root}
    toolkits = site.json("--local", "status", env=env)["toolkits"]
    assert [each for each in toolkits if each["version"] == "99.1"] == toolkits[:1]
    assert (toolkits[0]["name"], toolkits[0]["path"]) == ("cuda-99.1", str(root))


def test_a_division_by_zero_is_the_same_error_in_a_dry_run_as_in_a_job(daemon):
    path = daemon.site.write_request(scripted(ns="20000 + 64 // (block - 64)"))
    tuned = daemon.tunectl("tune", path, status=2).stderr
    assert "64 // (block - 64)" in tuned and "block=64" in tuned
    assert daemon.tunectl("tune", path, "--dry-run", status=2).stderr == tuned


def test_the_daemons_reason_for_not_compiling_shows_only_if_tunectl_cannot_compile(site, daemon):
    path = site.write_request(scripted(file=site.write("bad.cu", "__global__ void k() { y; }")))
    typo = daemon.tunectl("tune", path, status=1).stderr
    assert '"y" is undefined' in typo and "NVRTC" not in typo
    assert "NVRTC" in daemon.tunectl("tune", path, "--detach", status=2).stderr


def test_a_job_that_cannot_start_is_not_detached(site, daemon):
    misnamed, short = scripted(), scripted()
    misnamed["kernel"]["name"] = "scritped"
    short["args"].pop()
    for request, words in ((misnamed, "no kernel 'scritped'"), (short, "do not match")):
        path = site.write_request(request)
        assert words in daemon.tunectl("tune", path, "--detach", status=2).stderr


def test_detaching_does_not_wait_for_the_queue(site, daemon):
    site.fake(hold=1)
    jobs = [daemon.tune(scripted(n=n), "--detach")["job"] for n in range(64, 72)]
    assert sorted(job["id"] for job in daemon.json("jobs")) == jobs
    site.fake(hold=0)


def test_a_launch_that_the_driver_refuses_does_not_look_fastest(site, daemon):
    site.fake(refuse_block=64)
    result = daemon.tune(scripted(ns="1000 if block == 64 else 50000", blocks=(32, 64)))
    refused = result["candidates"][1]
    assert refused["status"] == "unlaunchable" and "the driver refused" in refused["reason"]
    assert result["best"]["parameters"] == {"block": 32}
