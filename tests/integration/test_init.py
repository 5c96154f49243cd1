import json
import os
import re

import pytest
from test_inspect import SMALL, VARIED

from harness import WORKLOADS, compile_kernel, scripted
from harness.nvcc import nvrtc_only

BLUR = """
__constant__ float weights[3][3], gain;
__constant__ int table[2] = {1, 2};
__constant__ double others[5];
struct Tap { float weight; int offset; };
namespace taps { static __constant__ Tap all[4]; }
__device__ int hits;
__device__ __noinline__ int row() { return blockIdx.y * blockDim.y + threadIdx.y; }
__global__ void blur(float *out, const float *in, int imgWidth, int num_rows, int border) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = row();
    if (x < imgWidth && y < num_rows)
        out[y * imgWidth + x] = in[x] * weights[border][border] * gain + table[border] + hits +
                                taps::all[border].weight;
}
__global__ void other(double *y) { y[0] = others[threadIdx.x]; }
"""
X, Y, Z = (f"(blockIdx.{a} * blockDim.{a} + threadIdx.{a})" for a in "xyz")


def start(site, source, *arguments):
    return site.json("init", site.write("k.cu", source), *arguments)


def values(request):
    return {arg["name"]: arg["value"] for arg in request["args"] if "value" in arg}


def launchable(site, request):
    flags = ["--dry-run", "--arch", "sm_90", "--sm-count", "132"]
    return {c["status"] for c in site.json("tune", request, *flags)["candidates"]} == {"launchable"}


def test_init_takes_names_and_types_from_the_source(site):
    source = site.write(
        "my kernels/mix.cu",
        """#include <cuda_fp16.h>
        struct Options { double a; int b[3]; };
        // __global__ void mix(int old);
        extern "C" __global__ void __launch_bounds__(LIMIT) mix(
            float4 *__restrict__ out, const __half *in, unsigned long long seed /* , odd */,
            size_t count, float2 gain, Options options, bool flag, unsigned char const *mask) {
            out[0].x = gain.x;
        }""",
    )
    notes = site.tunectl("init", source, "mix", "-DLIMIT=96", "-o", "mix.json").stderr
    request = json.loads((site.path / "mix.json").read_text())
    assert [(a["name"], a["type"], a.get("access")) for a in request["args"]] == [
        ("out", "f32x4", "inout"),
        ("in", "f16", "in"),
        ("seed", "u64", None),
        ("count", "u64", None),
        ("gain", "f32x2", None),
        ("options", "u32", None),
        ("flag", "bool", None),
        ("mask", "u8", "in"),
    ]
    assert request["args"][3]["value"] == "n" and re.search("args.options +24 bytes", notes)
    assert request["parameters"]["block"]["to"] == request["baseline"]["block"] == 96
    assert launchable(site, "mix.json")
    again = site.tunectl("init", source, "mix", "-DLIMIT=96", "-o", "mix.json", status=2)
    assert "exists" in again.stderr


@pytest.mark.parametrize("linkage", ['extern "C"', ""])
def test_init_knows_the_8_bit_floats_and_their_vectors(site, linkage):
    text = f"""struct __nv_fp8_e4m3 {{ char bits; }};
    struct __nv_fp8_e5m2 {{ char bits; }};
    struct __nv_fp8x2_e5m2 {{ short bits; }};
    struct __nv_fp8x4_e4m3 {{ int bits; }};
    {linkage} __global__ void pack(__nv_fp8_e4m3 *y, const __nv_fp8x4_e4m3 *x,
        const __nv_fp8x2_e5m2 *w, __nv_fp8_e5m2 gain, int n) {{ y->bits = gain.bits; }}"""
    notes = site.tunectl("init", site.write("pack.cu", text), "pack", "-o", "pack.json").stderr
    args = json.loads((site.path / "pack.json").read_text())["args"]
    assert [arg["type"] for arg in args] == ["f8e4m3", "f8e4m3x4", "f8e5m2x2", "f8e5m2", "i32"]
    assert "type is a guess" not in notes and launchable(site, "pack.json")


@pytest.mark.parametrize(
    "source, name", [(SMALL, "scale<3>"), (VARIED, "plain"), (VARIED, "hungry")]
)
def test_init_from_an_image_gives_a_request_that_can_launch(site, source, name):
    (site.path / "requests").mkdir()
    cubin = os.path.relpath(compile_kernel(source, "cubin", "sm_90"), site.path)
    site.tunectl("init", cubin, name, "--output", "requests/k.json")
    assert launchable(site, "requests/k.json")


def test_init_needs_one_kernel_that_can_be_tuned(site):
    cubin = compile_kernel(VARIED, "cubin", "sm_90")
    assert "several kernels" in site.tunectl("init", cubin, status=2).stderr
    drafted = json.loads(site.tunectl("init", cubin, "sampled").stdout)
    assert "uses textures" in drafted["guesses"]["buffers"]


def test_the_request_from_init_tunes_saxpy_as_it_is(site, daemon, both_drivers):
    request = site.json("init", WORKLOADS / "saxpy.cu", "saxpy")
    request["problem"]["n"] = 4096
    assert daemon.tune(request)["verified"]


@pytest.mark.parametrize(
    "names, sized",
    [
        ("border", None),
        ("block_size numIters blend discount", None),
        ("border numElements", "numElements"),
        ("window_len rows N", "N"),
        ("numA numB", "numA"),
    ],
)
def test_only_an_argument_that_is_named_like_a_size_gets_one(site, names, sized):
    arguments = ", ".join(f"int {name}" for name in names.split())
    request = start(site, f"__global__ void k(float *y, {arguments}) {{ y[{X}] = 0; }}")
    assert values(request) == {name: "n" if name == sized else 1 for name in names.split()}


def test_a_matrix_product_gets_all_three_sizes(site):
    source = f"__global__ void k(float *c, int M, int N, int K, int ldc) {{ c[{X} ^ {Y}] = 0; }}"
    assert values(start(site, source)) == {"M": "ny", "N": "nx", "K": "nx", "ldc": "nx"}


def test_every_guess_is_in_the_request_and_on_standard_error(site):
    done = site.tunectl("init", site.write("blur.cu", BLUR), "blur", "-o", "blur.json")
    request = json.loads((site.path / "blur.json").read_text())
    assert set(request["guesses"]) == {
        *("problem", "launch.block", "launch.grid", "baseline"),
        *(f"args.{name}" for name in ("out", "in", "imgWidth", "num_rows", "border")),
        *(f"symbols.{name}" for name in ("weights", "gain", "all", "table", "hits")),
    }
    for place, why in request["guesses"].items():
        assert re.search(f"{place} +{re.escape(why)}\n", done.stderr)
    assert values(request) == {"imgWidth": "nx", "num_rows": "ny", "border": 1}
    assert request["args"][0]["count"] == "nx * ny" and "options" not in request["kernel"]
    assert launchable(site, "blur.json")


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_the_constants_that_the_kernel_reads_and_that_have_no_value_are_declared(site, compiler):
    flags = ["--toolkit", nvrtc_only(site)] if compiler == "nvrtc" else []
    request = start(site, BLUR, "blur", *flags)
    assert sorted(request["symbols"], key=lambda symbol: symbol["name"]) == [
        {"name": "all", "type": "u32", "count": 8, "fill": {"constant": 0}},
        {"name": "gain", "type": "f32", "value": 1.0},
        {"name": "weights", "type": "f32", "count": 9, "fill": {"uniform": [0, 1]}},
    ]
    assert request["launch"]["block"] == ["bx", "by"]


def test_ptx_tells_the_axes_and_a_bare_cubin_says_that_it_cannot(site):
    ptx, cubin = (
        site.json("init", compile_kernel(BLUR, kind, "sm_90"), "blur") for kind in ("ptx", "cubin")
    )
    assert ptx["launch"]["block"] == ["bx", "by"] and cubin["launch"]["block"] == ["block"]
    assert "does not tell" in cubin["guesses"]["launch.block"]
    assert {symbol["name"] for symbol in ptx["symbols"]} == {"weights", "gain", "all"}
    assert {symbol["name"] for symbol in cubin["symbols"]} == {"weights", "gain", "all", "others"}
    assert values(ptx) == {"arg2": 1, "arg3": 1, "arg4": 1}


@pytest.mark.parametrize(
    "bounds, index, baseline, grid",
    [
        ("", X, {"block": 256}, ["ceil_div(n, block)"]),
        ("", "threadIdx.x", {"block": 256}, [1]),
        ("", f"{X} + blockIdx.y", {"block": 256}, ["ceil_div(nx, block)", "ny"]),
        ("", "blockIdx.x * blockDim.y + threadIdx.y", {"bx": 16, "by": 16}, ["ceil_div(ny, by)"]),
        ("", f"{X} ^ {Y}", {"bx": 16, "by": 16}, ["ceil_div(nx, bx)", "ceil_div(ny, by)"]),
        ("96", f"{X} ^ {Y}", {"bx": 8, "by": 8}, ["ceil_div(nx, bx)", "ceil_div(ny, by)"]),
        (
            "",
            f"{X} ^ {Y} ^ {Z}",
            {"bx": 8, "by": 8, "bz": 4},
            ["ceil_div(nx, bx)", "ceil_div(ny, by)", "ceil_div(nz, bz)"],
        ),
    ],
)
def test_the_launch_has_the_axes_that_the_kernel_reads(site, bounds, index, baseline, grid):
    bounds = bounds and f"__launch_bounds__({bounds})"
    request = start(site, f"__global__ void {bounds} k(float *y) {{ y[{index}] = 0; }}")
    assert request["launch"] == {"block": list(baseline), "grid": grid}
    assert request["baseline"] == baseline
    assert launchable(site, site.write("k.json", json.dumps(request)))


def test_a_block_that_the_kernel_requires_is_no_guess(site):
    ptx = compile_kernel(f"__global__ void k(float *y) {{ y[{X} ^ {Y}] = 0; }}", "ptx", "sm_90")
    text = ptx.read_text().replace(")\n{", ")\n.reqntid 32, 4, 1\n{")
    request = site.json("init", site.write("k.ptx", text))
    assert request["launch"] == {
        "block": [32, 4, 1],
        "grid": ["ceil_div(nx, 32)", "ceil_div(ny, 4)"],
    }
    assert "launch.block" not in request["guesses"]


@pytest.mark.parametrize("name", [["scale"], []])
def test_a_template_without_an_instance_gets_a_command_that_works(site, name):
    site.write(
        "scale.cuh",
        """template <typename T> __device__ T twice(T x) { return x + x; }
        template <typename T, int STEP,
                  bool EXACT = true>
        __global__ void __launch_bounds__(256) scale(T *y, int n) { y[n] = twice(y[STEP]); }""",
    )
    source = site.write("k.cu", '#include "scale.cuh"')
    message = site.tunectl("init", source, *name, status=2).stderr
    assert "scale is a template <typename T, int STEP, bool EXACT = true>" in message
    assert "'scale<float, 16>'" in message
    request = site.json("init", source, "scale<float, 16>")
    assert [(arg["name"], arg["type"]) for arg in request["args"]] == [("y", "f32"), ("n", "i32")]


def test_a_result_is_marked_until_it_is_tuned_without_guesses(site, daemon):
    checked = scripted(blocks=[32, 64])
    guesses = "2 unchecked guesses (args.border, problem)"
    id = daemon.tune(checked | {"guesses": {"args.border": "1", "problem": "large"}})["id"]
    assert "guessed" not in daemon.tune(checked)
    daemon.tunectl("export", "-o", "all.jsonl")
    other = site.daemon()
    other.tunectl("import", "all.jsonl")
    for store in daemon, other:
        assert store.json("list")[0]["guessed"] == guesses
        assert "guessed" in store.tunectl("list").stdout
        for command in "show", "report":
            assert guesses in " ".join(store.tunectl(command, id).stdout.split())
    daemon.tune(checked, "--force")
    assert "guess" not in daemon.tunectl("list").stdout + daemon.tunectl("show", id).stdout


def test_each_call_is_warned_of_its_own_guesses(site, daemon):
    checked = scripted(blocks=[32, 64])
    guessed = checked | {"guesses": {"args.border": "1", "problem": "large"}}
    warning = "2 unchecked guesses (args.border, problem)"
    results = [daemon.tune(r) for r in (guessed, checked, guessed, checked | {"guesses": {}})]
    assert [result["cached"] for result in results] == [False, True, True, True]
    assert len({result["key"] for result in results}) == 1
    warned = [any(warning in text for text in result["warnings"]) for result in results]
    assert warned == [True, False, True, False]


def test_the_warning_stands_beside_others_in_a_result_and_in_a_dry_run(site, daemon):
    request = site.json("init", WORKLOADS / "saxpy.cu", "saxpy")
    path = site.write("saxpy.json", json.dumps(request))
    flags = ["--set", "n=4096", "--no-verify", "--budget", "2"]
    printed = daemon.tunectl("tune", path, *flags).stdout
    assert "warning: the output check is off" in printed
    assert "warning: the request still holds 8 unchecked guesses" in printed
    assert "8 unchecked guesses" in daemon.tunectl("tune", path, "--dry-run").stdout


SHARING = """
extern __shared__ float everywhere[];
template <class T> __device__ T *tile() {
    extern __shared__ int raw[];
    return (T *)raw;
}
#define SWAP(s) s[threadIdx.x] = *y, __syncthreads(), y[threadIdx.x] = s[threadIdx.x ^ 1]
__global__ void outside(float *y) { SWAP(everywhere); }
__global__ void helped(float *y) { SWAP(tile<float>()); }
__global__ void aligned(float *y) { extern __align__(16) __shared__ float own[]; SWAP(own); }
__global__ void fixed(float *y) { __shared__ float few[1024]; SWAP(few); }
"""


@pytest.mark.parametrize("kernel", ["outside", "helped", "aligned", "fixed"])
def test_dynamic_shared_memory_is_found_wherever_it_is_declared(site, kernel):
    request = start(site, SHARING, kernel)
    dynamic = kernel != "fixed"
    assert ("shared" in request["launch"], "launch.shared" in request["guesses"]) == (dynamic,) * 2


@pytest.mark.parametrize(("call", "listed"), [("sync()", True), ("thread_rank()", False)])
def test_a_kernel_that_synchronises_its_grid_is_told_to_launch_so(site, call, listed):
    source = f"""#include <cooperative_groups.h>
    __global__ void k(float *y) {{ y[1] = y[0]; cooperative_groups::this_grid().{call}; }}"""
    assert ("launch.cooperative" in start(site, source)["guesses"]) == listed


@pytest.mark.parametrize("linkage", ["", 'extern "C"'])
def test_a_tensor_map_is_not_taken_for_a_struct(site, linkage):
    source = f"""#include <cuda.h>
    {linkage} __global__ void k(float *y, const __grid_constant__ CUtensorMap map) {{ *y = 1; }}"""
    assert '{"tensor_map": NAME}' in start(site, source)["guesses"]["args.map"]
