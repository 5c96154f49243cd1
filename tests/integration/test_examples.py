"""kernels/examples, as built. Each checks its own output, and exits 1 if that is wrong."""

import sys

import pytest

from harness import BUILD, ROOT

SOURCES, BUILT = ROOT / "kernels" / "examples", BUILD / "kernels" / "examples"


def tunes_then_hits_then_runs_alone(daemon, command):
    def run():
        return daemon.site.run(command, env={"GPU_TUNED_SOCKET": daemon.socket}).stdout

    first, second = run(), run()
    assert "tuned just now" in first and "the stored winner" in second
    assert [row["verified"] for row in daemon.json("list")] == [True]
    daemon.stop()
    alone = run()
    assert "block 256," in alone and "the baseline: no daemon" in alone
    assert all("\n0 of " in output for output in (first, second, alone))


def test_the_demo_request_tunes(daemon, both_drivers):
    result = daemon.tune(SOURCES / "saxpy.json", "--set", "n=4096")
    assert result["verified"] and {row["status"] for row in result["candidates"]} <= {
        "ok",
        "skipped",
    }


def test_the_driver_api_example_tunes_and_runs_without_the_daemon(daemon, both_drivers):
    size = [] if both_drivers == "real" else [4096]
    command = [BUILT / "example-driver-api", BUILT / "saxpy.fatbin", *size]
    tunes_then_hits_then_runs_alone(daemon, command)


@pytest.mark.gpu
def test_the_runtime_api_example_tunes_and_runs_without_the_daemon(daemon):
    if not (BUILT / "example-runtime-api").exists():
        pytest.skip("this toolkit has no static runtime")
    tunes_then_hits_then_runs_alone(daemon, [BUILT / "example-runtime-api"])


@pytest.mark.gpu
def test_the_cupy_example_tunes_and_launches(site, daemon):
    pytest.importorskip("cupy")
    env = {"GPU_TUNED_SOCKET": daemon.socket, "PYTHONPATH": ":".join([f"{ROOT}/python", *sys.path])}
    output = site.run([sys.executable, SOURCES / "cupy_kernel.py"], env=env).stdout
    assert "verified: True" in output and "\n0 of " in output
    assert len(daemon.json("list")) == 1
