"""Instances of a template share a compilation, and come out as each would alone."""

import os
import shutil

import pytest

from harness import buffer, statuses

# Static shared memory tells the instances apart. The sine's table is reached by its address.
SOURCE = """template <int N> __global__ void k(float *y) {
  static_assert(N != 105, "not this one");
  __shared__ volatile float s[N == 107 ? 20000 : N];
  s[threadIdx.x] = sinf(y[threadIdx.x]);
  *y = s[0] + EXTRA;
}
"""
VALUES = list(range(1, 21))


@pytest.fixture(params=["nvrtc", "nvcc"])
def compiler(request):
    return request.param


def instances(site, compiler, values=VALUES, name="k<{v}>", extra="0", before=""):
    file = site.write("k.cu", before + SOURCE.replace("EXTRA", extra))
    return {
        "kernel": {"file": str(file), "name": name, "compiler": compiler},
        "parameters": {"v": values},
        "launch": {"block": [32], "grid": [1], "carveout": "default"},
        "args": [buffer("y", "inout", count=32)],
        "baseline": {"v": values[0]},
    }


def on_two_cores():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def dry_run(site, request, **how):
    words = ["tune", site.write_request(request), "--dry-run", "--arch=sm_90"]
    rows = site.json(*words, preexec_fn=on_two_cores, **how)["candidates"]
    return [row.get("static_shared") or row["reason"] for row in rows]


class Nvcc:
    """Stands before the real one, and notes the instances in each unit."""

    def __init__(self, site):
        self.log = site.write("units", "")
        script = f"""#!/bin/sh
for word; do case $word in */instance.cu) grep -c '(void \\*)' "$word" >>{self.log};; esac; done
exec {shutil.which("nvcc")} "$@"
"""
        (site.path / "toolkit/bin").mkdir(parents=True)
        program = site.write("toolkit/bin/nvcc", script)
        program.chmod(0o755)
        self.env = {"GPU_TUNED_TOOLKITS": str(program)}

    def units(self):
        return [int(line) for line in self.log.read_text().split()]


def test_a_few_units_give_every_instance_and_the_cache_keeps_each(site):
    nvcc = Nvcc(site)
    assert dry_run(site, instances(site, "nvcc"), env=nvcc.env) == [4 * v for v in VALUES]
    first = nvcc.units()
    assert 1 in first and len(first) < len(VALUES)
    assert dry_run(site, instances(site, "nvcc", [7, 19]), env=nvcc.env) == [28, 76]
    assert nvcc.units() == first


def test_instances_with_variables_of_their_own_keep_their_names_plain(site, compiler):
    before = "template <int N> __device__ float table[64];\n"
    request = instances(site, compiler, extra="table<N>[threadIdx.x]", before=before)
    request["symbols"] = [{"name": "table", "type": "f32", "count": 64}]
    assert dry_run(site, request) == [4 * v for v in VALUES]


def test_a_space_that_is_keyed_by_its_code_shares_nothing(site):
    nvcc = Nvcc(site)
    request = instances(site, "nvcc", VALUES[:16])
    request["constraints"] = ["v < 6"]
    assert dry_run(site, request, env=nvcc.env) == [4, 8, 12, 16, 20]
    assert nvcc.units() == [1] * 5


@pytest.mark.parametrize("name", ["k<{v}>", "k<{v} + 0>"])
def test_one_that_fails_takes_no_other_along(site, compiler, name):
    request = instances(site, compiler, [*VALUES, 105, 107], name)
    request["constraints"] = ["v < 4 or v > 100"]
    *fine, refused, large = dry_run(site, request)
    assert "not this one" in refused and "80000 bytes of static shared memory" in large
    assert fine == [4, 8, 12]


def test_those_that_a_failed_unit_does_not_blame_share_the_next(site):
    nvcc = Nvcc(site)
    request = instances(site, "nvcc", [*VALUES, 105])
    request["constraints"] = ["v < 5 or v > 100"]
    assert dry_run(site, request, env=nvcc.env)[:4] == [4, 8, 12, 16]
    assert 2 <= nvcc.units().count(1) < 5


def test_instances_whose_code_depends_on_their_company_are_compiled_alone(site):
    nvcc = Nvcc(site)
    # In one unit, the tables lie one after the other.
    tables = "template <int N> __constant__ float table[N];\n"
    request = instances(site, "nvcc", extra="table<N>[0]", before=tables)
    request["constraints"] = ["v < 6"]
    assert dry_run(site, request, env=nvcc.env) == [4, 8, 12, 16, 20]
    assert nvcc.units().count(1) == 5 and max(nvcc.units()) > 1


def test_a_job_measures_each_instance(daemon, site, compiler, both_drivers):
    request = instances(site, compiler, [*VALUES, 107])
    result = daemon.tune(request, "--no-verify", "--exhaustive")
    assert statuses(result, "v") == {**dict.fromkeys(VALUES, "ok"), 107: "compile_error"}
