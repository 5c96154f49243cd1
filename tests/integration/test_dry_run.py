"""`tunectl tune --dry-run`, and through it both compilers on the client's side."""

import collections
import shutil
import signal

import pytest

from harness import (
    FULL,
    TUNECTL,
    WORKLOADS,
    buffer,
    compile_kernel,
    is_running,
    scripted,
    statuses,
    wait_for,
    workload,
)
from harness.nvcc import NVCC

KERNEL = 'extern "C" __global__ void k(float *y) { *y = VALUE; }\n'


def dry_run(site, request, *flags, **how):
    path = site.write_request(request) if isinstance(request, dict) else request
    return site.json("tune", path, "--dry-run", "--arch=sm_90", "--sm-count=132", *flags, **how)


def simple(file, name="k", parameters=None, **kernel):
    parameters = {"block": [32], **(parameters or {})}
    return {
        "kernel": {"file": str(file), "name": name, **kernel},
        "parameters": parameters,
        "launch": {"block": ["block"], "grid": [1]},
        "args": [buffer("y", "out", count=1)],
        "baseline": {name: values[0] for name, values in parameters.items()},
    }


def only(report):
    (candidate,) = report["candidates"]
    return candidate


@pytest.fixture(params=["nvrtc", "nvcc"])
def compiler(request):
    return request.param


@pytest.mark.parametrize(
    ("name", "launchable", "compile_error", "unlaunchable", "slow"),
    [
        ("histogram", 80, 0, 20, False),
        ("stencil", 29, 0, 0, False),
        ("deposit", 7, 1, 0, False),
        ("matmul", 100, 5, 3, True),
        ("blur", 105, 3, 0, True),
        ("bigint", 12, 0, 20, True),
    ],
)
def test_it_foresees_what_a_gpu_shows(site, name, launchable, compile_error, unlaunchable, slow):
    if slow and not FULL:
        pytest.skip("compiles for minutes; set GPU_TUNED_FULL=1")
    candidates = dry_run(site, WORKLOADS / f"{name}.json", timeout=3000)["candidates"]
    assert collections.Counter(row["status"] for row in candidates) == collections.Counter(
        launchable=launchable, compile_error=compile_error, unlaunchable=unlaunchable
    )
    assert all(("reason" in row) == (row["status"] != "launchable") for row in candidates)


def test_an_overflow_gives_the_bytes_and_the_nearest_parameters(site, compiler):
    request = workload("deposit")
    request["parameters"].update(cx=[8], cy=[8])
    request["baseline"] = {"cx": 8, "cy": 8, "cz": 2}
    report = dry_run(site, request, "--compiler", compiler)
    assert statuses(report, "cz") == {2: "launchable", 4: "compile_error"}
    reason = report["candidates"][1]["reason"].replace(",", "")
    assert "55296" in reason and "49152" in reason
    assert reason.endswith("The nearest parameters that fit: cx=8 cy=8 cz=2.")


@pytest.mark.parametrize("kind", ["cubin", "fatbin", "ptx"])
def test_it_takes_every_kind_of_image(site, kind):
    request = scripted(file=compile_kernel("scripted.cu", kind), blocks=(32, 2048))
    report = dry_run(site, request)
    assert statuses(report) == {32: "launchable", 2048: "unlaunchable"}
    assert any("PTX" in warning for warning in report["warnings"]) == (kind == "ptx")


def test_without_arch_it_asks_the_service_or_states_its_default(site):
    path = site.write_request(simple(site.write("k.cu", KERNEL), defines={"VALUE": 1}))
    text = site.tunectl("tune", path, "--dry-run").stdout
    assert "1 launchable" in text and "so this is for sm_90 with 132 SMs" in text
    assert "Compiled 1 variant with nvrtc" in text
    site.fake(arch=86, sm_count=48)
    report = site.daemon().json("tune", path, "--dry-run")
    assert (report["arch"], report["sm_count"], report["warnings"]) == ("sm_86", 48, [])


def test_a_wrong_name_or_argument_list_is_a_bad_request(site):
    source = site.write("k.cu", "__global__ void scale(float *y, int n) { *y = n; }")
    for name, words in (("scael", "scale"), ("scale", "takes 2 arguments")):
        path = site.write_request(simple(source, name))
        assert words in site.tunectl("tune", path, "--dry-run", "--arch=sm_90", status=2).stderr


def test_local_headers_work_with_both_compilers(site, compiler):
    site.write(
        "é p/src/k.cu", '\ufeff#include "../a/x.h"\n#include "u.h"\n#include <y.h>\n' + KERNEL
    )
    site.write("é p/src/u.h", "#define OUTER 1\n")
    site.write("é p/a/u.h", "#define INNER 2\n")
    site.write("é p/a/x.h", '#pragma once\n#include "u.h"\n#include "../inc/y.h"\nstruct X {};\n')
    site.write("é p/inc/y.h", '#pragma once\n#include "../a/x.h"\n#define VALUE OUTER + INNER\n')
    request = simple("src/k.cu", compiler=compiler, include_dirs=["inc"])
    report = dry_run(site, site.write_request(request, "é p/request.json"))
    assert (report["compiler"], only(report)["status"]) == (compiler, "launchable")


def test_a_whole_program_falls_back_to_nvcc(site):
    source = site.write(
        "k.cu",
        "#include <stdio.h>\nusing real = float;\n"
        "template <class T, int N> static __global__ void k(T *y) {\n"
        "  __shared__ volatile T tile[N]; tile[threadIdx.x] = 1; *y = tile[1]; }\n"
        'int main() { k<float, 8><<<1, 1>>>(nullptr); puts("done"); }\n',
    )
    request = simple(source, "k<real, 2 * {n}>", {"n": [32]})
    report = dry_run(site, request)
    assert (report["compiler"], only(report)["static_shared"]) == ("nvcc", 256)
    assert "stdio.h" in only(dry_run(site, request, "--compiler=nvrtc"))["reason"]


def test_an_option_that_nvrtc_is_not_allowed_goes_to_nvcc(site):
    site.write("pre.h", "#define VALUE 1\n")
    options = ["-include", "pre.h", "-c", "-o", "k.o", "-gencode", "arch=compute_80,code=sm_80"]
    report = dry_run(site, simple(site.write("k.cu", KERNEL), options=options))
    assert (report["compiler"], only(report)["status"]) == ("nvcc", "launchable")


def test_a_macro_may_hold_commas_and_spaces(site, compiler):
    parameters = {"value": ["fmaxf(1.f, sizeof(unsigned int))"]}
    request = simple(site.write("k.cu", KERNEL), "k", parameters, defines={"VALUE": "value"})
    assert only(dry_run(site, request, "--compiler", compiler))["status"] == "launchable"


def test_a_register_cap_makes_a_large_block_launchable(site, compiler):
    source = site.write(
        "k.cu",
        'extern "C" __global__ void k(volatile float *y) { float v[96];\n'
        "#pragma unroll\nfor (int i = 0; i < 96; i++) v[i] = y[i];\n"
        "#pragma unroll\nfor (int i = 0; i < 96; i++) y[i] = v[95 - i]; }\n",
    )
    request = simple(source, "k", {"block": [1024], "cap": [64, 255]}, max_registers="cap")
    report = dry_run(site, request, "--compiler", compiler)
    assert statuses(report, "cap") == {64: "launchable", 255: "unlaunchable"}


def test_the_cache_follows_a_computed_header_and_not_the_folder(site):
    site.write(
        "a/k.cu",
        "#define TEXT(x) #x\n#define NAME(x) TEXT(x)\n#include NAME(HEADER)\n" + KERNEL,
    )
    site.write("a/one.h", "#define VALUE 1\n")
    site.write("a/two.h", "#define VALUE 2\n")
    request = simple("k.cu", "k", {"h": ["one.h", "two.h"]}, defines={"HEADER": "h"})
    site.write_request(request, "a/request.json")
    cache = site.home() / ".cache/gpu-tuned/builds"

    def run(folder):
        report = dry_run(site, site.path / folder / "request.json", "--compiler=nvcc")
        return statuses(report, "h")["two.h"], len(list(cache.iterdir()))

    assert run("a") == ("launchable", 2)
    shutil.move(site.path / "a", site.path / "b")
    assert run("b") == ("launchable", 2)
    site.write("b/two.h", "#define VALUE undeclared\n")
    assert run("b") == ("compile_error", 4)


def test_what_nvcc_makes_of_a_source_edited_meanwhile_is_not_kept(site):
    source = site.write("k.cu", KERNEL)
    script = f'#!/bin/sh\n[ "$1" = -M ] || echo >> "{source}"\nexec "{NVCC}" "$@"\n'
    site.write("editing/nvcc", script).chmod(0o755)
    request = simple(source, toolkit="editing/nvcc", defines={"VALUE": 1})
    assert "k.cu was changed during the job" in only(dry_run(site, request))["reason"]
    assert not list(site.home().glob(".cache/gpu-tuned/builds/*"))


def test_nvcc_leaves_no_temporary_files(site):
    folder = site.write("tmp/kept", "").parent
    request = simple(site.write("k.cu", KERNEL), compiler="nvcc")
    assert "VALUE" in only(dry_run(site, request, env={"TMPDIR": folder}))["reason"]
    assert [path.name for path in folder.iterdir()] == ["kept"]


def test_an_interruption_ends_nvcc_and_removes_its_files(site):
    folder, started = site.write("tmp/kept", "").parent, site.write("started", "")
    script = f'#!/bin/sh\n[ "$1" = -M ] && exit 1\nsleep 20 &\necho $! > "{started}"\nwait\n'
    site.write("slow/nvcc", script).chmod(0o755)
    path = site.write_request(simple(site.write("k.cu", KERNEL), toolkit="slow/nvcc"))
    command = [TUNECTL, "tune", path, "--dry-run", "--arch=sm_90"]
    process = site.spawn(command, env={"TMPDIR": folder})
    wait_for(lambda: started.read_text().endswith("\n"))
    process.send_signal(signal.SIGTERM)
    assert process.wait(15) == -signal.SIGTERM
    wait_for(lambda: not is_running(int(started.read_text())))
    assert [path.name for path in folder.iterdir()] == ["kept"]


def test_an_unknown_toolkit_lists_the_known_ones(site):
    path = site.write_request(simple(site.write("k.cu", KERNEL), toolkit="9.2"))
    message = site.tunectl("tune", path, "--dry-run", "--arch=sm_90", status=1).stderr
    assert "no CUDA toolkit 9.2; found cuda-" in message


def test_a_missing_sm_count_names_its_flag(site):
    request = scripted()
    request["launch"]["grid"] = ["sm_count"]
    refused = site.tunectl(
        "tune", site.write_request(request), "--dry-run", "--arch=sm_90", status=2
    )
    assert "--sm-count" in refused.stderr
