"""The state that a kernel can touch beyond its arguments, as read from each kind of image."""

import pytest

from harness import BUILD
from harness.nvcc import NVCC, compile_kernel, nvcc_for

SOURCE = """
#include <cassert>
#include <cstdio>
#include <cuda/std/iterator>
__device__ int plain, filled[2] = {1, 2}, pointee, *pointer = &pointee, far, elsewhere, hidden;
__constant__ int *constant = &far;
static __device__ int own;
namespace space { __device__ int scoped; }
__device__ __noinline__ int count() { static int calls; return calls++; }
__global__ void state(float *y) {
    __shared__ int tile[32];
    tile[threadIdx.x] = plain++ + filled[(int)*y]++ + ++*pointer + ++*constant + own++;
    __syncthreads();
    *y = sinf(*y) + tile[1] + space::scoped++ + count();
    printf("%f", *y);
    assert(y[1]);
}
__global__ void neighbour() { elsewhere++; }
__global__ void pure(int *y) { *y = 1; }
__device__ __noinline__ int *make() { return new int; }
__global__ void allocates(int **y) { *y = make(); }
__global__ void frees(int *y) { free(y); }
__device__ __noinline__ int tree(int n) { return n < 2 ? n : tree(n - 1) * tree(n - 2) + 1; }
__global__ void recurs(int *y) { *y = tree(*y); }
__device__ int pong(int n);
__device__ __noinline__ int ping(int n) { return n < 2 ? n : pong(n - 1) * pong(n - 2) + 1; }
__device__ __noinline__ int pong(int n) { return n < 3 ? n : ping(n - 1) * ping(n - 3) + 2; }
__global__ void alternates(int *y) { *y = ping(*y); }
__global__ void grows(int *y) { volatile int *p = (int *)alloca(*y); p[y[1]] = 1; *y = p[y[2]]; }
__device__ int add(int x) { return hidden += x; }
__device__ int triple(int x) { return 3 * x; }
__device__ int (*choices[2])(int) = {add, triple};
__global__ void chooses(int *y) { *y = choices[*y](3); }
"""
STATE = {"plain", "filled", "pointee", "pointer", "far", "own", "_ZN5space6scopedE"}
STATE |= {"_ZZ5countvE5calls"}
OTHERS = {"elsewhere", "hidden", "choices"}
FLAGS = {
    "state": set(),
    "pure": set(),
    "allocates": {"heap"},
    "frees": {"heap"},
    "recurs": {"stack"},
    "alternates": {"stack"},
    "grows": {"stack"},
    "chooses": {"stack"},
}


def reach(site, image, arch, *kernels):
    lines = site.run([BUILD / "tests/unit/image/reach", image, arch[3:], *kernels]).stdout
    return {name: set(rest) for name, *rest in map(str.split, lines.splitlines())}


@pytest.mark.parametrize(
    "form", ["ptx", "sm_60", "sm_70", "sm_75", "sm_90", "sm_120", "relocatable", "linked"]
)
def test_variables_heap_and_stack_are_found_in_each_kind_of_code(site, form):
    arch = form if form.startswith("sm_") else "sm_90"
    image = compile_kernel(SOURCE, "ptx", "sm_75")
    if form in ("sm_60", "sm_70"):
        source = site.write("a.cu", SOURCE)
        site.run([nvcc_for(arch), "-cubin", f"-arch={arch}", source, "-o", image := "a.cubin"])
    elif form != "ptx":
        separate = [] if form == arch else ["-Xptxas=-c"]
        site.run([NVCC, "-cubin", f"-arch={arch}", *separate, image, "-o", image := "a.cubin"])
    if form == "linked":
        site.run([NVCC, "-dlink", "-cubin", f"-arch={arch}", image, "-o", image := "b.cubin"])
    found = reach(site, image, arch, *FLAGS)
    assert {name: found[name] & {"heap", "stack"} for name in FLAGS} == FLAGS
    assert STATE <= found["state"] <= STATE | OTHERS
    assert {"choices", "hidden"} <= found["chooses"]
    if form == "ptx":
        assert found["state"] == STATE
    # Any kernel of a cubin may read its constants, and one of those points to a variable.
    # Before 7.0, it is not known which constants it reads.
    assert found["pure"] <= (STATE | OTHERS if form == "sm_60" else {"far"})


@pytest.mark.parametrize(
    ("arch", "options"),
    [("sm_90", []), ("sm_70", []), ("sm_70", ["-DCUDA_FORCE_CDP1_IF_SUPPORTED"])],
)
def test_a_child_kernel_counts_and_the_device_runtime_does_not(site, arch, options):
    text = """__device__ int seen;
    __global__ void child() { seen++; }
    __global__ void parent(int *y) { child<<<1, 1>>>(); cudaMemsetAsync(y, 0, 4); }
    __global__ void graph(cudaGraphExec_t g) { cudaGraphLaunch(g, cudaStreamGraphTailLaunch); }"""
    nvcc = [nvcc_for(arch), "-cubin", f"-arch={arch}"]
    site.run([*nvcc, "-rdc=true", *options, site.write("a.cu", text), "-o", "a.cubin"])
    site.run([*nvcc, "-dlink", "a.cubin", "-o", "linked.cubin"])
    found = reach(site, "linked.cubin", arch, "parent", "child", "graph")
    assert found["parent"] == {"seen", "launches"} and "launches" not in found["child"]
    assert "launches" in found["graph"]
