"""tunectl's frame, and tune, list and forget."""

import json
import os
import pty
import select
import signal
import time

import pytest

from harness import (
    KERNELS,
    ROOT,
    TUNECTL,
    Mode,
    by_block,
    children,
    is_running,
    scripted,
    wait_for,
)

FAST_64 = by_block({64: 10000}, 50000)


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096)
    return seen.decode(errors="replace")


def test_help_lists_commands_and_each_has_its_own(site):
    overview = site.tunectl("--help").stdout
    names = [line.split()[0] for line in overview.splitlines() if line[:2] == "  " != line[2:4]]
    commands = [name for name in names if not name.startswith("-")]
    assert {"tune", "list", "forget"} <= set(commands)
    for name in commands:
        assert site.tunectl(name, "--help").stdout.startswith(f"Usage: tunectl {name}")
    assert site.tunectl("--version").stdout.startswith("tunectl 0.")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "a command is needed"),
        (["lsit"], "Did you mean list?"),
        (["tune", "r.json", "--exhuastive"], "Did you mean --exhaustive?"),
        (["tune"], "needs a request file"),
        (["tune", "a.json", "b.json"], 'does not expect "b.json"'),
        (["tune", "r.json", "--budget", "0"], "1 or more"),
        (["tune", "r.json", "--time", "nan"], "a time above 0"),
        (["tune", "r.json", "--time"], "needs a value"),
        (["tune", "r.json", "--arch", "sm_90"], "--dry-run"),
        (["tune", "r.json", "--local", "--detach"], "cannot go with --local"),
        (["tune", "absent.json"], "absent.json"),
        (["list", "--sort", "size"], "age, kernel, device, toolkit, time or speedup"),
        (["list", "--db", "x"], "add --local"),
        (["--local", "list", "--socket", "x"], "cannot go with --socket"),
    ],
)
def test_wrong_usage_is_status_2_with_its_cause(site, arguments, words):
    assert words in site.tunectl(*arguments, status=2).stderr


def test_a_bad_request_is_status_2_even_without_a_daemon(site):
    path = site.write_request(scripted(baselin={}))
    assert "baseline" in site.tunectl("tune", path, status=2).stderr


def test_no_daemon_no_driver_and_no_gpu_each_have_their_message(site):
    path = site.write_request(scripted())
    no_daemon = site.tunectl("tune", path, status=3).stderr
    assert "no daemon" in no_daemon and "--local" in no_daemon
    site.fake(devices=0)
    no_gpu = site.tunectl("--local", "tune", path, status=3).stderr
    site.write("broken/libcuda.so.1", "not a library")
    env = {"LD_LIBRARY_PATH": site.path / "broken"}
    no_driver = site.tunectl("--local", "tune", path, status=3, env=env).stderr
    assert "GPU" in no_gpu and "driver" in no_driver and no_gpu != no_driver


def test_tune_shows_winner_baseline_failures_and_phases(site, daemon):
    path = site.write_request(scripted(ns=FAST_64, mode=by_block({128: Mode.ONE_WRONG})))
    done = daemon.tunectl("tune", path, "--exhaustive")
    rows = {line.split()[0]: line for line in done.stdout.splitlines() if line}
    assert "block=64" in rows["best"] and "×" in rows["best"] and "block=32" in rows["baseline"]
    assert "1 wrong_result: block=128" in done.stdout and "GPU busy" in rows["Time:"]
    assert done.stderr == "" and "\033" not in done.stdout and "UNVERIFIED" not in done.stdout
    again = daemon.tunectl("tune", path, env={"COLUMNS": 80}).stdout
    assert "Answered from the store" in again and max(map(len, again.splitlines()[:-1])) <= 80


def test_elapsed_is_the_wait_that_the_client_saw(site, daemon):
    site.fake(hold=1)
    started = time.monotonic()
    client = daemon.spawn("tune", site.write_request(scripted()), "--json")
    wait_for(lambda: daemon.call("Jobs")["jobs"], "the job")
    running = time.monotonic()
    daemon.json("list")
    held = time.monotonic() - running
    site.fake(hold=0)
    assert held < json.loads(client.communicate()[0])["elapsed_s"] < time.monotonic() - started


def test_unverified_and_partial_show_wherever_the_result_does(site, daemon):
    path = site.write_request(scripted())
    tuned = daemon.tunectl("tune", path, "--no-verify", "--budget", 2).stdout
    listed = daemon.tunectl("list", env={"COLUMNS": 60}).stdout
    assert all("UNVERIFIED" in text and "partial" in text for text in (tuned, listed))


def test_lookup_never_measures_and_a_hint_is_marked(site, daemon):
    path = site.write_request(scripted(ns=FAST_64))
    assert "no result" in daemon.tunectl("tune", path, "--lookup", status=1).stderr
    stored = daemon.tune(path)
    assert daemon.tune(path, "--lookup")["id"] == stored["id"]
    assert "UNVERIFIED hint" in daemon.tunectl("tune", path, "--hint", "--set", "n=2048").stdout
    assert len(daemon.json("list")) == 1


def test_a_detached_job_goes_on_alone(site, daemon):
    site.fake(hold=1)
    assert daemon.tune(scripted(), "--detach")["job"] > 0
    site.fake(hold=0)
    wait_for(lambda: daemon.json("list"), "the detached job")


def test_a_kernel_tunes_from_flags_alone_and_its_image_is_saved(site, daemon):
    args = ["y:f32[n]:inout", "x:f32[n]:in", "a:f32=2", "n:i32=n"]
    flags = ["--kernel", "saxpy", "--n", 1000, *(f"--arg={arg}" for arg in args)]
    result = daemon.tune(ROOT / "kernels/examples/saxpy.cu", *flags, "--save-image", "best.cubin")
    assert result["verified"]
    assert [row["name"] for row in site.json("inspect", "best.cubin")["kernels"]] == ["saxpy"]


def test_source_that_nvrtc_refuses_is_compiled_by_the_client(site, daemon):
    text = "#include <stdio.h>\n#include <vector>\n" + (KERNELS / "scripted.cu").read_text()
    request = scripted(ns=FAST_64, file=site.write("host.cu", text))
    assert daemon.tune(request)["best"]["parameters"] == {"block": 64}
    assert daemon.tune(request)["cached"]


def test_a_terminal_shows_progress_and_ctrl_c_cancels_the_job(site, daemon):
    site.fake(hold=1)
    terminal, line = pty.openpty()
    path = site.write_request(scripted())
    client = daemon.spawn(
        "tune",
        path,
        stderr=line,
        env={"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    read_until(terminal, b" s  ")
    client.send_signal(signal.SIGINT)
    assert "\r\033[Ktunectl: cancelled" in read_until(terminal, b"cancelled")
    assert client.wait(60) == -signal.SIGINT
    wait_for(lambda: not daemon.call("Jobs")["jobs"], "the job to end")
    assert daemon.json("list") == []
    os.close(terminal), os.close(line)


@pytest.mark.parametrize("no_color", [None, "1"])
def test_colour_needs_a_terminal_and_no_no_color(site, no_color):
    terminal, line = pty.openpty()
    site.spawn([TUNECTL, "--help"], stdout=line, env={"TERM": "xterm", "NO_COLOR": no_color})
    assert ("\033[" in read_until(terminal, b"Exit status")) == (no_color is None)
    os.close(terminal), os.close(line)


def test_local_keeps_its_store_in_the_cache_folder_and_leaves_nothing_else(site):
    env = {"TMPDIR": site.write("temp/kept", "").parent}
    path = site.write_request(scripted())
    assert not site.json("--local", "tune", path, env=env)["cached"]
    assert site.json("tune", path, "--local", env=env)["cached"]
    assert (site.home() / ".cache/gpu-tuned/store.db").exists()
    assert site.json("--local", "--db", "other.db", "list") == []
    assert os.listdir(env["TMPDIR"]) == ["kept"]


def test_the_private_daemon_ends_when_tunectl_is_killed(site):
    site.fake(hold=1)
    env = {"TMPDIR": site.write("temp/kept", "").parent}
    client = site.spawn([TUNECTL, "--local", "tune", site.write_request(scripted())], env=env)
    wait_for(lambda: children(client.pid, "tuned-runner"), "the job")
    family = children(client.pid)
    client.kill()
    wait_for(lambda: not any(map(is_running, family)), "the daemon to end")
    assert os.listdir(env["TMPDIR"]) == ["kept"]


def test_list_filters_sorts_and_fits_the_width(site, daemon):
    ids = [daemon.tune(scripted(ns=ns, n=2**20 // ns))["id"] for ns in (30000, 10000, 20000)]

    def listed(*flags):
        return [ids.index(row["id"]) for row in daemon.json("list", *flags)]

    assert listed("--sort", "time") == [1, 2, 0]
    assert listed("--sort=time", "--reverse", "--limit", 1) == [0]
    assert len(listed("--kernel", "script", "--device", "Fake")) == 3
    assert listed("--kernel", "other") == listed("--toolkit", "0.0.1") == listed("--stale") == []
    assert all("candidates" not in row for row in daemon.json("list"))
    for width in 40, 60, 80:
        lines = daemon.tunectl("list", env={"COLUMNS": width}).stdout.splitlines()
        assert len(lines) == 4 and max(map(len, lines)) <= width


def test_list_marks_results_of_an_earlier_driver(site, daemon):
    daemon.tune(scripted())
    assert "stale" not in daemon.tunectl("list").stdout
    site.fake(driver="999.1")
    assert "stale" in daemon.restart().tunectl("list", "--stale").stdout


def test_text_from_outside_cannot_control_the_terminal(site):
    site.fake(name="GPU\033]0;title\007")
    daemon = site.daemon()
    path = site.write_request(scripted())
    outputs = [daemon.tunectl("tune", path).stdout, daemon.tunectl("list").stdout]
    outputs.append(daemon.tunectl("tune", "\033]0;title\007", status=2).stderr)
    assert all("\033" not in text and "\\x1b]0;title" in text for text in outputs)


def test_forget_removes_a_result_once(daemon):
    first, second = daemon.tune(scripted())["id"], daemon.tune(scripted(n=512))["id"]
    assert daemon.json("forget", first) == {"forgotten": [first]}
    assert first in daemon.tunectl("forget", first, status=2).stderr
    assert [row["id"] for row in daemon.json("list")] == [second]
    assert not daemon.tune(scripted())["cached"]


def test_output_that_cannot_be_written_is_a_failure(site):
    with open("/dev/full", "w") as full:
        assert "cannot write" in site.tunectl("--help", stdout=full, status=1).stderr
