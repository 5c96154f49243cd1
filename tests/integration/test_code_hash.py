"""What changes a kernel's code hash, and so loses a stored result, and what does not."""

import subprocess

import pytest

from harness import BUILD
from harness.nvcc import NVCC

SOURCE = """
__constant__ float weights[2] = {1, 2};
__constant__ float spare[2] = {1, 2};
__device__ int table[2] = {9, 8};
__device__ int *cursor = table;
__device__ __noinline__ float weigh(float x) { return x * 3 * weights[1] + *cursor; }
__global__ void neighbour(float *y) { y[5] = 7; }
namespace {
__global__ void __launch_bounds__(256) subject(float *y, short n) {
    float own[8];
    for (int i = 0; i < n; i++) own[i & 7] = weigh(y[i]);
    y[0] = own[n & 7];
}
}
void keep() { subject<<<1, 1>>>(0, 0); }
"""
NEIGHBOURS = """
__global__ void added(float *y) { extern __shared__ float s[]; s[*(int *)y] = 1; *y = s[3] / y[1]; }
__global__ void neighbour(float *y) { for (int i = 0; i < y[0]; i++) y[i + 1] = 8; }
"""
HARMLESS = [("__global__ void neighbour(float *y) { y[5] = 7; }", NEIGHBOURS)]
HARMFUL = [
    ("y[0] = own", "y[1] = own"),
    ("x * 3", "x * 5"),
    ("weights[2] = {1, 2}", "weights[2] = {1, 4}"),
    ("{9, 8}", "{6, 8}"),
    ("cursor = table", "cursor = table + 1"),
    ("weights", "renamed"),
    ("(256)", "(512)"),
    ("short n)", "short n, int unused = 0)"),
]


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    """As PTX, from which the cubins are quick to make. Each is built in a folder of its own."""
    sources = [SOURCE, SOURCE, *(SOURCE.replace(*edit) for edit in HARMLESS + HARMFUL)]
    paths = []
    for number, text in enumerate(sources):
        source = tmp_path_factory.mktemp("variant") / "k.cu"
        source.write_text(text)
        paths.append(source.with_suffix(".ptx"))
        lines = ["-lineinfo"] if number == 1 else []
        subprocess.run([NVCC, "-ptx", "-arch=sm_80", *lines, source, "-o", paths[-1]], check=True)
    return paths


@pytest.mark.parametrize("form", ["ptx", "sm_80", "sm_90", "sm_90 -Xptxas=-c"])
def test_the_hash_follows_what_the_kernel_calls_and_reads_and_nothing_else(site, variants, form):
    files, (arch, *options) = variants, form.split()
    if form != "ptx":
        files = [site.path / f"{number}.cubin" for number in range(len(variants))]
        for number, (ptx, cubin) in enumerate(zip(variants, files, strict=True)):
            lines = ["-lineinfo"] if number == 1 else []
            site.run([NVCC, "-cubin", f"-arch={arch}", *options, *lines, ptx, "-o", cubin])
    sm = "80" if form == "ptx" else arch[3:]
    hashes = site.run([BUILD / "tests/unit/image/code-hash", "subject", sm, *files]).stdout.split()
    same = 2 + len(HARMLESS)
    assert hashes[:same] == [hashes[0]] * same
    assert len(set(hashes)) == 1 + len(HARMFUL)


def test_two_files_with_one_name_for_different_code_are_ambiguous(site):
    for factor in (2, 3):
        text = f'extern "C" __global__ void k(int *y) {{ *y *= {factor}; }}'
        site.run([NVCC, "-c", "-arch=sm_90", site.write("k.cu", text), "-o", f"{factor}.o"])
    site.run(["ar", "rc", "both.a", "2.o", "3.o"])
    done = site.run([BUILD / "tests/unit/image/code-hash", "k", "90", "both.a"], status=2)
    assert "several files" in done.stderr
