"""Programs that ship an exported header, and need no daemon."""

import json
import math
import re
from pathlib import Path

import pytest

from harness import FAKE_CUDA
from harness.nvcc import NVCC, real_arch
from harness.records import load, record
from harness.whole import EXAMPLES, ask_library, clustered, example, ranged

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
CUDA_HEADERS = ["-isystem", Path(NVCC).resolve().parent.parent / "include"]

CHOOSING = r"""
#include <stdio.h>
#include <stdlib.h>
#include "winners.h"
int main(int argc, char **argv) {
    struct gpu_tuned_step step;
    for (int i = 1; i < argc; i++)
        if (gpu_tuned_scripted_choose(atoll(argv[i]), &step) < 0)
            puts("null");
        else
            printf("[%u, %u]\n", step.block[0], step.grid[0]);
    return 0;
}
"""

# Each operator, on negative operands too. It adds a few blocks to the grid.
AWKWARD = (
    "ceil_div(n, block) + (-n // 7 % 3) + abs(ceil_div(-n, 9) % -4) + (n and 2) + (n % 2 or 3)"
    " + int(sqrt(n)) % 3 + floor(n / 2.5 % 3) + ceil(min(n / 1e4, 0.5)) + (~n & 3 | 1 ^ n >> 9 & 1)"
    " + (1 if 500 < n <= 1000 else 0) + (not n % 3) + (n % 3) ** 2 + max(n % 5, 2) + (1 << n % 3)"
    " + (('a' if n % 2 else 'b') == 'a')"
)


def test_the_header_the_library_and_the_request_agree_at_every_size(site, daemon):
    request = ranged(
        sizes={"from": 100, "to": 9001, "step": 3}, constraints=["block != 32 or n % 2"]
    )
    request["launch"]["grid"] = AWKWARD
    daemon.tune(request)
    daemon.tunectl("export", "-o", "winners.h")
    site.run(["cc", "-std=c99", *STRICT, site.write("main.c", CHOOSING), "-lm", "-o", "main"])
    sizes = [97, 101, 9004, *range(100, 9002, 207)]
    chosen = [json.loads(line) for line in site.run(["./main", *sizes]).stdout.splitlines()]
    _, *configs = ask_library(site, daemon.socket, request, *sizes)
    assert chosen[:3] == [None] * 3 and {block for block, _ in chosen[3:]} == {32, 64, 128}
    functions = {"ceil_div": lambda a, b: -(-a // b), **vars(math)}
    for n, (block, grid), config in zip(sizes[3:], chosen[3:], configs[3:]):
        assert [block, grid] == [config["block"], config["steps"][0]["grid"][0]]
        assert grid == eval(AWKWARD, functions, {"n": n, "block": block})


TEMPLATE = """
#define stages 99
#include "winners.h"
template <int Block> struct tile { static const int size = Block; };
static_assert(tile<gpu_tuned_blur::block>::size == 32, "a constant");
static_assert(gpu_tuned_blur::class_ == 3 && sizeof(gpu_tuned_blur_text_T) == 8, "any name");
static_assert(gpu_tuned_saxpy_n1::block == 64 && gpu_tuned_saxpy_n2::block == 96, "by problem");
static_assert(gpu_tuned_blur_v2::block == 7, "an older result for the same problem");
static_assert(gpu_tuned_find_v2::block == 128, "a name of the header's own");
int main() {
    int small = 0, large = 0;
    gpu_tuned_scripted_for(100, [&](auto winner, const gpu_tuned_step *steps) {
        small = tile<decltype(winner)::block>::size * steps->grid[0];
    });
    gpu_tuned_scripted_for(9000, [&](auto winner, auto) { large = decltype(winner)::block; });
    return small != 128 || large != 128 || gpu_tuned_scripted_for(5, [](auto, auto) {});
}
"""


def test_parameters_are_constants_under_a_readable_name(site, daemon):
    blur = record(1, 32, kernel="blur<{block}>")
    blur["result"]["best"]["parameters"].update({"class": 3, "T": "double", "stages": 2})
    records = [blur, record(2, 64, problem={"n": 1}), record(3, 96, problem={"n": 2})]
    records += [
        record(4, 128, kernel="find"),
        record(0, 7, kernel="blur<{block}>", problem={"n": 1}),
    ]
    load(daemon, records)
    daemon.tune(ranged(sizes=[100, 9000]))
    daemon.tunectl("export", "-o", "winners.h")
    site.run(["c++", "-std=c++14", *STRICT, site.write("main.cc", TEMPLATE), "-o", "main"])
    site.run(["./main"])


DRIVER = """
#include <cuda.h>
#include <stdio.h>
#include "winners.h"
int main(int argc, char **argv) {
    CUcontext context;
    CUmodule module;
    CUfunction function;
    CUdeviceptr y;
    unsigned blocks = 0;
    int carveout = 0, limit = 0;
    if (argc < 2 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
        cuCtxSetCurrent(context) || cuModuleLoad(&module, argv[1]) ||
        cuModuleGetFunction(&function, module, "cluster_size") ||
        cuMemAlloc(&y, 4) ||
        gpu_tuned_launch_function(gpu_tuned_cluster_size_steps, function, NULL, (void *[]){&y}) ||
        cuMemcpyDtoH(&blocks, y, 4))
        return 1;
    cuFuncGetAttribute(&carveout, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, function);
    cuFuncGetAttribute(&limit, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function);
    printf("%u %d %d", blocks, carveout, limit);
    return 0;
}
"""


def test_one_call_applies_the_carveout_the_shared_memory_and_the_cluster(site, daemon):
    request = clustered("cluster_size", sizes=[16])
    request["args"] = [{"type": "u32", "count": 1, "access": "out"}]
    request["launch"].update(shared=60000, carveout=[50])
    daemon.tune(request)
    daemon.tunectl("export", "-o", "winners.h")
    source, driver = site.write("main.c", DRIVER), FAKE_CUDA / "libcuda.so.1"
    site.run(
        ["cc", "-std=c11", *STRICT, *CUDA_HEADERS, *sanitizers(), source, driver, "-o", "main"]
    )
    assert site.run(["./main", request["kernel"]["file"]]).stdout == "16 50 60000"


def sanitizers():
    """A program that links the fake driver needs those that it was built with."""
    return ["-fsanitize=address,undefined"] * (
        b"__asan_init" in (FAKE_CUDA / "libcuda.so.1").read_bytes()
    )


def build_the_example(site, daemon, arch, **problem):
    result = daemon.tune(example("transpose", **problem), "--compiler", "nvcc")
    daemon.tunectl("export", "-o", "winners.h")
    daemon.stop()
    site.run([NVCC, f"-arch={arch}", "-I.", EXAMPLES / "shipped.cu", "-o", "shipped"])
    return result


def test_the_example_that_ships_its_winner_compiles(site, daemon):
    result = build_the_example(site, daemon, "sm_90", n=64)
    [kernel] = {k["name"] for k in site.json("inspect", "shipped")["kernels"]}
    assert kernel == result["symbol"]


@pytest.mark.gpu
def test_the_example_that_ships_its_winner_runs_at_the_tuned_time(site, daemon):
    result = build_the_example(site, daemon, real_arch())
    time_us = float(site.run(["./shipped"]).stdout.split()[0])
    assert time_us == pytest.approx(result["best"]["time_us"], rel=0.05)


def blocks_by_name(header):
    found = re.findall(r"gpu_tuned_(\w+)_steps\[\] = {\s*{{(\d+)", header)
    return {name: int(block) for name, block in found}


@pytest.mark.parametrize(
    ("kernels", "names"),
    [
        (["scan<float, {B}>", "scan<double, {2 * B}>"], ["scan_float", "scan_double"]),
        (["_Z4scanPf", "_Z4scanPd"], ["scan_float", "scan_double"]),
        (["scan<float, {A}>", "scan<float, {A}, {B"], ["scan_v2", "scan"]),
    ],
)
def test_instances_are_named_by_their_arguments_and_not_by_their_age(daemon, kernels, names):
    load(daemon, [record(i, 32 + i, kernel=k, problem={"n": 1}) for i, k in enumerate(kernels)])
    header = daemon.tunectl("export", "--format", "header").stdout
    assert blocks_by_name(header) == {names[0]: 32, names[1]: 33}


def test_a_guess_is_not_shipped_in_silence_or_in_place_of_an_answer(daemon):
    checked, guessed = (record(i, 32 + i, problem={"n": 1}) for i in range(2))
    guessed["request"]["guesses"] = {"problem": "a size that fills a GPU"}
    load(daemon, [checked, guessed, record(2, 34, kernel="blur", verified=False)])
    done = daemon.tunectl("export", "--format", "header")
    assert blocks_by_name(done.stdout) == {"saxpy": 32, "saxpy_v2": 33, "blur": 34}
    for text in done.stdout, done.stderr:
        assert "saxpy_v2 is marked: guessed" in text and "blur is marked: UNVERIFIED" in text
    assert not daemon.tunectl("export", "--format", "header", daemon.tune(ranged())["id"]).stderr
