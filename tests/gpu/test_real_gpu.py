"""What only a real GPU can show."""

import collections
import json
import subprocess
import time

import pytest

from harness import (
    WORKLOADS,
    Mode,
    buffer,
    by_block,
    scalar,
    scripted,
    statuses,
    wait_for,
    workload,
)

pytestmark = pytest.mark.gpu

NEIGHBOUR = r"""
#include <cstdio>
#include <ctime>
__global__ void spin() { for (long long t = clock64(); clock64() - t < 2000000;) {} }
int main() {
  for (time_t start = time(0), round = 0; time(0) - start < 18; round++) {
    for (int i = 0; i < 8; i++) spin<<<1024, 128>>>();
    cudaDeviceSynchronize();
    if (round == 0) puts("busy"), fflush(stdout);
  }
}
"""


def used_mib():
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.check_output(query).split()))


def test_the_faulty_workload_gets_its_verdicts_while_the_daemon_answers(daemon):
    start = time.monotonic()
    client = daemon.spawn("tune", WORKLOADS / "faulty.json", "--exhaustive", "--json")
    waits = []
    while client.poll() is None:
        asked = time.monotonic()
        daemon.json("list")
        waits.append(time.monotonic() - asked)
    elapsed = time.monotonic() - start
    found = statuses(json.loads(client.stdout.read()))
    print(f"faulty: {elapsed:.2f} s; {len(waits)} lists, the slowest {max(waits):.3f} s")
    bad = {96: "fault", 160: "timeout", 224: "wrong_result", 288: "out_of_bounds"}
    assert {b: s for b, s in found.items() if s != "ok"} == {**bad, 352: "wrong_result"}
    assert collections.Counter(found.values())["ok"] == 11
    assert elapsed < 10 and max(waits) < 1


def test_five_faulting_jobs_leave_the_service_working_and_no_memory_held(site):
    before = used_mib()
    daemon = site.daemon(config={"worker_idle_s": 1})
    for n in range(1000, 1005):
        result = daemon.tune(scripted(n=n, mode=by_block({64: Mode.ILLEGAL})))
        assert statuses(result) == {32: "ok", 64: "fault", 128: "ok", 256: "ok"}
    assert set(statuses(daemon.tune(scripted())).values()) == {"ok"}
    wait_for(lambda: not daemon.children() and used_mib() <= before)


def test_a_busy_neighbour_marks_the_result_or_is_waited_for(site):
    program = site.path / "neighbour"
    site.run(["nvcc", "-arch=native", "-o", program, site.write("neighbour.cu", NEIGHBOUR)])
    request = scripted(ns=100000)
    neighbour = site.spawn([program])
    assert neighbour.stdout.readline() == "busy\n"
    marked = site.daemon(config={"quiet_wait_s": 0.5}).tune(request)
    assert marked["disturbed"] and "another process" in marked["warnings"][0]

    patient = site.daemon()
    client = patient.spawn("tune", site.write_request(request), "--json")
    wait_for(lambda: any(job.get("phase") == "waiting" for job in patient.call("Jobs")["jobs"]))
    neighbour.kill()
    assert not json.loads(client.communicate()[0])["disturbed"]


def test_a_cold_cache_slows_a_kernel_that_fits_in_l2(daemon):
    request = workload("stencil", cubin=True, width=2048, height=1024)
    warm = daemon.tune(request)["baseline"]["time_us"]
    cold = daemon.tune(request | {"measure": {"cache": "cold"}})["baseline"]["time_us"]
    assert cold > 1.2 * warm


def test_a_failed_assertion_goes_into_the_reason_and_not_the_log(daemon):
    source = """extern "C" __global__ void copy(char *out, const char *in, int n) {
      assert(blockDim.x != 64);
      for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = in[i];
    }"""
    request = scripted(blocks=(32, 64), file=daemon.site.write("asserts.cu", source))
    request["kernel"]["name"] = "copy"
    request["args"] = [buffer("y", "out", "u8"), buffer("x", "in", "u8"), scalar("n", "n")]
    failed = daemon.tune(request)["candidates"][1]
    assert failed["status"] == "fault" and "blockDim.x != 64" in failed["reason"]
    assert "blockDim" not in daemon.log
