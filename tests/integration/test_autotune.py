"""gpu_tuned.autotune. CuPy and Numba need a GPU, so stand-ins launch on the fake driver here.

tests/gpu/test_frameworks.py runs the real ones.
"""

import ctypes
import fcntl
import os
import sys
import types
from ctypes import c_uint64, c_void_p

import numpy
import pytest

from harness import KERNELS, Mode, compile_kernel, wait_for
from harness.python import Packed, Tensor, ask, capture, in_own_process, on_gpu, replay, run, told

import gpu_tuned  # isort: skip
from gpu_tuned import BadRequest, In, _cuda, _cupy, _ptx, _recall, _wire

N = 4096
SAXPY = KERNELS.parents[1] / "kernels" / "examples" / "saxpy.cu"
ARRAY = "void *o{0}, void *p{0}, long c{0}, long i{0}, char *{0}, long n{0}, long s{0}"
ON_ARRAYS = f"""extern "C" __global__ void on_arrays({ARRAY.format("y")}, {ARRAY.format("x")}) {{
  long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < ny) *(float *)(y + i * sy) = 2 * *(float *)(x + i * sx) + 1;
}}"""


class Function:
    def __init__(self, path, name):
        self.module = types.SimpleNamespace(ptr=_cuda.get(c_void_p, "cuModuleLoad", bytes(path)))
        self.ptr = _cuda.get(
            c_void_p, "cuModuleGetFunction", c_void_p(self.module.ptr), name.encode()
        )

    def launch(self, grid, block, shared, stream, values):
        self.shape, values = (grid[0], block[0]), [numpy.array(each) for each in values]
        pointers = (c_void_p * len(values))(*(each.ctypes.data for each in values))
        handles = c_void_p(self.ptr), *grid, *block, shared, c_void_p(stream)
        _cuda.call("cuLaunchKernel", *handles, pointers, None)


class RawKernel:
    """What RawModule(path=…).get_function() gives."""

    code, options, backend, enable_cooperative_groups = None, (), "nvcc", False
    max_dynamic_shared_size_bytes = 49152

    def __init__(self, source, name, kind="ptx"):
        null = types.SimpleNamespace(ptr=0)
        runtime = types.SimpleNamespace(getDevice=int)
        cuda = types.SimpleNamespace(runtime=runtime, get_current_stream=lambda: null)
        sys.modules["cupy"] = types.SimpleNamespace(__version__="0", ndarray=(), cuda=cuda)
        self.file_path, self.name = compile_kernel(source, kind), name
        self.kernel = Function(self.file_path, name)

    def __call__(self, grid, block, args, shared_mem, stream):
        self.kernel.launch(grid, block, shared_mem, stream and stream.ptr, args)


class SourceKernel(RawKernel):
    """What cupy.RawKernel() gives, with CuPy's compiler."""

    backend = "nvrtc"

    def __init__(self, source, name):
        super().__init__(source, name, "cubin")
        self.code, stub = source.read_text(), types.SimpleNamespace
        cubin = self.file_path.read_bytes()[:-1]  # as CuPy's getCUBIN leaves it
        sys.modules["cupy._core.core"] = stub(assemble_cupy_compiler_options=tuple)
        sys.modules["cupy.cuda.compiler"] = stub(
            _is_cudadevrt_needed=bool,
            _get_arch_for_options_for_nvrtc=lambda: ("-arch=sm_90", "cubin"),
            _NVRTCProgram=lambda *_, **__: stub(compile=lambda _: (cubin, None), ptr=0),
            nvrtc=stub(getPTX=lambda _: compile_kernel(source, "ptx").read_bytes()),
        )

    def __getstate__(self):
        return {"jitify": False, "translate_cucomplex": False, "name_expressions": None}


class Dispatcher:
    """What numba.cuda.jit gives, for kernels of one-dimensional arrays."""

    _can_compile, forall, extensions, cooperative, entry_name = True, None, [], False, "on_arrays"

    def __init__(self):
        device = types.SimpleNamespace(id=0)
        sys.modules["numba.cuda"] = types.SimpleNamespace(get_current_device=lambda: device)
        self.py_func, cubin = lambda y, x: None, compile_kernel(ON_ARRAYS)
        ptx = compile_kernel(ON_ARRAYS, "ptx")
        self.library = types.SimpleNamespace(get_cubin=cubin.read_bytes, get_asm_str=ptx.read_text)
        self.kernel, self.shared_mem_per_block = Function(cubin, "on_arrays"), 0

    def typeof_pyval(self, value):
        return types.SimpleNamespace(ndim=1, layout="A")

    def compile(self, kinds):
        self.argument_types = kinds
        return self

    def __getitem__(self, shape):
        def parts(array):
            return 0, 0, array.size, 4, array.ctypes.data, array.size, array.strides[0]

        grid, block, stream, shared = shape
        return lambda y, x: self.kernel.launch(
            grid, block, shared, stream, [*parts(y.values), *parts(x.values)]
        )


def ramp(n=N):
    return Tensor(on_gpu(numpy.arange(n, dtype=numpy.float32)))


def tuned_saxpy(kind="ptx", **keywords):
    return gpu_tuned.autotune(RawKernel(SAXPY, "saxpy", kind), n=lambda y, x, a, n: n, **keywords)


def is_right(saxpy, n=N, a=2, wrap=lambda x: x, **keywords):
    y = ramp(n)
    saxpy(y, wrap(Packed(ramp(n).values)), numpy.float32(a), n, **keywords)
    return (y.values == (a + 1) * numpy.arange(n)).all()


def stored(config):
    return ask("Show", id=config.id)["request"]


def accesses(config):
    return [each["access"] for each in stored(config)["buffers"]]


@in_own_process
def test_a_cupy_kernel_follows_its_arguments():
    saxpy = tuned_saxpy()
    for n, a in (N, 2), (2 * N, 2), (N, 3), (0, 2):
        assert is_right(saxpy, n, a)
        assert not n or saxpy.kernel.kernel.shape == (n // 128, 128) and saxpy.config.verified
    assert len(ask("List")["results"]) == 2
    again = tuned_saxpy()
    assert is_right(again, a=5) and again.config.cached
    assert accesses(again.config) == ["inout", "in"]


@in_own_process
def test_a_cupy_kernel_from_source_reaches_the_daemon_whole():
    kernel = SourceKernel(SAXPY, "saxpy")
    saxpy = gpu_tuned.autotune(kernel, n=lambda y, x, a, n: n)
    assert is_right(saxpy) and saxpy.config.verified
    assert _cupy._compile(kernel)[0] == kernel.file_path.read_bytes()


@in_own_process
def test_an_integer_of_any_wider_type_is_cut_to_its_parameter():
    for kind in int, numpy.int64, numpy.uint64:
        saxpy = tuned_saxpy(options=gpu_tuned.Options(force=True))
        assert is_right(saxpy, kind(N))
        assert stored(saxpy.config)["args"][3] == {"name": "arg3", "type": "u32", "value": N}


@in_own_process
def test_without_ptx_the_caller_says_what_is_only_read():
    saxpy, y, a, n = tuned_saxpy("cubin"), ramp(), numpy.float32(2), numpy.int32(N)
    saxpy(y, In(ramp()), a, n)
    assert accesses(saxpy.config) == ["inout", "in"] and (y.values == 3 * ramp().values).all()


@in_own_process
def test_a_modules_variables_are_tuned_on_as_the_program_has_set_them():
    source = """__constant__ long long script[2]; __device__ int calls;
    extern "C" __global__ void by_macro(float *y, float *x, int n) { *y = script[n] + calls++; }"""
    kernel = RawKernel(source, "by_macro")
    module = c_void_p(kernel.kernel.module.ptr)
    address = _cuda.get(
        c_uint64, "cuModuleGetGlobal_v2", ctypes.byref(c_uint64()), module, b"script"
    )
    (ctypes.c_int64 * 2).from_address(address)[:] = 777000, Mode.CORRECT
    tuned = gpu_tuned.autotune(kernel, n=lambda y, x, n: n, parameters={"block": [64]})
    tuned(ramp(), In(ramp()), N)
    assert tuned.config.time_us == pytest.approx(777, rel=0.01)
    symbols = {each["name"]: each["access"] for each in stored(tuned.config)["symbols"]}
    assert symbols == {"script": "in", "calls": "scratch"}


@in_own_process
def test_a_numba_kernel_follows_its_arrays_and_their_strides():
    kernel = gpu_tuned.autotune(n=lambda y, x: y.shape[0], shared="128 * block")(Dispatcher())
    for n, step in (N, 1), (2 * N, 1), (N, 3):
        y, x = ramp(n), Tensor(ramp(n * step).values[::step])
        kernel(y, x)
        assert (y.values == 2 * x.values + 1).all() and kernel.config.block == (128, 1, 1)
        assert accesses(kernel.config) == ["out", "in"] and not kernel.config.cached
    tried = ask("Show", id=kernel.config.id)["result"]["candidates"]
    assert max(each["parameters"]["block"] for each in tried) * 128 == 48 << 10


def falls_back():
    for keywords, shape in (
        ({}, (16, 256)),
        ({"parameters": {"block": [64, 128]}}, (64, 64)),
        ({"parameters": {"w": [1, 2]}, "baseline": {"w": 2}, "block": "32 * w"}, (64, 64)),
        ({"grid": "sm_count"}, (132, 256)),
    ):
        saxpy = tuned_saxpy(**keywords)
        with told() as texts:
            assert is_right(saxpy, 2 * N) and is_right(saxpy) and saxpy.config is None
        assert len(texts) == 1 and "cannot reach" in texts[0]
        assert saxpy.kernel.kernel.shape == shape


def test_without_a_daemon_the_baseline_runs_with_one_warning(site):
    run(site, falls_back, socket=site.path / "absent")


def tunes_alone(cached):
    saxpy = tuned_saxpy()
    assert is_right(saxpy) and saxpy.config.block[0] == 128 and str(saxpy.config.cached) == cached


def test_no_service_is_needed(site):
    run(site, tunes_alone, False)
    run(site, tunes_alone, True)


def takes_a_late_result():
    waiting = tuned_saxpy(options=gpu_tuned.Options(lookup_only=True))
    hasty = tuned_saxpy(options=gpu_tuned.Options(timeout_s=0))
    for saxpy in waiting, hasty:
        with told() as texts:
            assert is_right(saxpy) and saxpy.config is None
        assert len(texts) == 1 and "A later call" in texts[0], texts

    call, _wire.call, _recall.LOOK_AGAIN_S = _wire.call, None, 3600
    assert is_right(hasty) and hasty.config is None
    _wire.call, _recall.LOOK_AGAIN_S = call, 0
    for saxpy in waiting, hasty:
        wait_for(lambda saxpy=saxpy: is_right(saxpy) and saxpy.config, "a result")
        assert saxpy.kernel.kernel.shape == (N // 128, 128)


def test_a_later_call_takes_the_result_that_the_first_did_not_wait_for(site, daemon):
    run(site, takes_a_late_result, socket=daemon.socket)
    run(site, takes_a_late_result)


def tunes_as_on_conda():
    for module in os, fcntl:
        for name in dir(module):
            if name.startswith(("memfd_", "MFD_", "F_SEAL_", "F_ADD_SEALS")):
                delattr(module, name)
    tunes_alone("False")


def test_a_python_without_memfd_create_tunes(site):
    run(site, tunes_as_on_conda)


@in_own_process
def test_a_capture_never_tunes():
    saxpy, y, x, a = tuned_saxpy(), ramp(), ramp(), numpy.float32(1)
    for block, warnings in (256, 1), (128, 0):
        with told() as texts, capture() as graph:
            saxpy(y, x, a, N, stream=types.SimpleNamespace(ptr=graph.stream))
        assert len(texts) == warnings and saxpy.kernel.kernel.shape[1] == block
        replay(graph)
        assert is_right(saxpy)
    assert (y.values == 3 * x.values).all()


@in_own_process
def test_wrong_input_is_named():
    a = numpy.float32(2)
    for cause, attempt in {
        "a str is no kernel": lambda: gpu_tuned.autotune("saxpy", n=len),
        "functions of the arguments": lambda: gpu_tuned.autotune(n=N),
        "give n": lambda: gpu_tuned.autotune(),
        "3 arguments": lambda: tuned_saxpy()(ramp(), ramp(), a),
        r"args\[1\].*list": lambda: tuned_saxpy()(ramp(), [1], a, N),
        r"args\[1\].*on the host": lambda: tuned_saxpy()(ramp(), numpy.zeros(N, "f4"), a, N),
        "f64": lambda: tuned_saxpy()(ramp(), ramp(), 2.0, N),
        "blok": lambda: is_right(tuned_saxpy(grid="n // blok")),
        "takes 2 arguments": lambda: gpu_tuned.autotune(Dispatcher(), grid=1)(ramp()),
    }.items():
        with pytest.raises(BadRequest, match=cause):
            attempt()


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("a[i] = b[(int)c[i]];", "out in in"),
        ("a[i] += 1; atomicAdd(b + i, 1);", "inout inout in"),
        ("(n ? a : b)[i] = __ldg(c + i);", "out out in"),
        ("for (float *p = b; p < c; p += n) *a++ = *p;", "out in in"),
        ("a[i] = 1; elsewhere(b);", "out inout in"),
        ("*(float **)a = b;", "out inout in"),
        (
            'asm("{ .reg .u64 p; add.u64 p, %0, 4; st.f32 [p], 0f3F800000; }" :: "l"(c));',
            "in in out",
        ),
    ],
)
def test_ptx_tells_what_a_kernel_reads_and_writes(body, found):
    source = f"""__device__ __noinline__ void elsewhere(float *p) {{ p[threadIdx.x] = 1; }}
    extern "C" __global__ void k(float *a, float *b, float *c, int n) {{
      int i = threadIdx.x; {body} }}"""
    ptx = compile_kernel(source, "ptx", options=["-lineinfo"]).read_text()
    parameters = _ptx.parameters_of(ptx, "k")
    assert [each.size for each in parameters] == [8, 8, 8, 4]
    assert " ".join(_ptx.access_of(each.effects) for each in parameters[:3]) == found
