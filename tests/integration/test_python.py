"""The Python package."""

import signal
import sys
import types
from pathlib import Path

import numpy
import pytest

from harness import KERNELS, ROOT, compile_kernel, scripted, wait_for
from harness.impostor import impostor

sys.path.insert(0, str(ROOT / "python"))

import gpu_tuned  # noqa: E402
from gpu_tuned import In, Options, Out  # noqa: E402

SAXPY = ROOT / "kernels" / "examples" / "saxpy.cu"
N = 1000


def ramp():
    return numpy.arange(N, dtype=numpy.float32)


def tune_saxpy(socket, x=None, args=None, **options):
    x = In(ramp()) if x is None else x
    return gpu_tuned.tune(
        compile_kernel(SAXPY),
        "saxpy",
        args or [ramp(), x, numpy.float32(2), numpy.int32(N)],
        n=numpy.int64(N),
        parameters={"block": range(64, 257, 64)},
        options=Options(socket=socket, **options),
    )


def test_numpy_arrays_are_tuned_on_and_the_second_call_is_a_hit(daemon):
    first, second = tune_saxpy(daemon.socket), tune_saxpy(daemon.socket)
    assert first.verified and not first.cached and second.cached
    assert first.block == second.block == (first.parameters["block"], 1, 1)
    assert first.grid[0] == -(-N // first.block[0])
    assert not tune_saxpy(daemon.socket, force=True).cached


def test_contents_are_part_of_the_key_unless_a_fill_stands_for_them(daemon):
    assert tune_saxpy(daemon.socket).id != tune_saxpy(daemon.socket, In(ramp() + 1)).id
    filled = tune_saxpy(daemon.socket, In(ramp(), fill=(0, 1)))
    assert tune_saxpy(daemon.socket, In(ramp() + 1, fill=(0, 1))).id == filled.id


def test_the_arrays_bytes_reach_the_kernel(daemon):
    request = {
        "kernel": {"file": "k", "name": "saxpy"},
        "parameters": {"block": [128]},
        "baseline": {"block": 128},
        "launch": {"block": ["block"], "grid": [8]},
        "args": [
            {"name": "y", "type": "f32", "count": N, "fill": {"file": "ramp"}},
            {"name": "x", "type": "f32", "count": N, "access": "in", "fill": {"file": "ramp"}},
            {"name": "a", "type": "f32", "value": 2},
            {"name": "n", "type": "i32", "value": N},
        ],
        "verify": {"args": [{"name": "y", "expected": "wanted"}]},
    }

    def tune(wanted):
        kernels = {"k": compile_kernel(SAXPY).read_bytes()}
        data = {"ramp": ramp().data, "wanted": wanted.data}
        options = Options(socket=daemon.socket)
        return gpu_tuned.tune_request(request, kernels, data=data, options=options)

    assert tune(3 * ramp()).verified
    with pytest.raises(gpu_tuned.TuneError):
        tune(4 * ramp())


def test_bad_arguments_are_named(daemon):
    with pytest.raises(gpu_tuned.BadRequest, match=r"args\[1\].*not contiguous"):
        tune_saxpy(daemon.socket, numpy.zeros(2 * N, numpy.float32)[::2])
    with pytest.raises(gpu_tuned.BadRequest, match=r"args\[1\].*list"):
        tune_saxpy(daemon.socket, [1, 2])
    with pytest.raises(gpu_tuned.BadRequest, match="f64"):
        tune_saxpy(daemon.socket, args=[ramp(), ramp(), 2.0, numpy.int32(N)])


@pytest.mark.parametrize(
    ("name", "type"), [("bfloat16", "bf16"), ("float8_e4m3fn", "f8e4m3"), ("float8_e5m2", "f8e5m2")]
)
def test_the_types_of_ml_dtypes_are_tuned_on_and_read_from_files(site, daemon, name, type):
    dtype = getattr(pytest.importorskip("ml_dtypes"), name)
    x = numpy.linspace(-3, 3, N).astype(dtype)
    image, size = compile_kernel("arguments.cu"), numpy.int32(x.nbytes)
    options = Options(socket=daemon.socket)
    assert gpu_tuned.tune(image, "copy", [Out(x), In(x), size], n=N, options=options).verified
    with pytest.raises(gpu_tuned.BadRequest, match=rf"\b{type}\b"):
        tune_saxpy(daemon.socket, args=[ramp(), ramp(), dtype(2), numpy.int32(N)])
    numpy.save(site.path / "x.npy", x)
    request = scripted(args=[{"name": "x", "fill": {"file": "x.npy"}}])
    assert site.json("request", site.write_request(request))["args"][0]["type"] == type


def test_limits_and_partial_sums_go_in_extra(daemon):
    def tune(**extra):
        args = [Out(numpy.zeros(1, numpy.int32)), numpy.int32(64)]
        image, options = compile_kernel("state.cu"), Options(socket=daemon.socket)
        return gpu_tuned.tune(image, "recurse", args, n=1, extra=extra, options=options)

    with pytest.raises(gpu_tuned.TuneError, match="limits.stack_bytes"):
        tune()
    limits, verify = {"stack_bytes": 8192}, {"args": [{"name": "arg0", "sum": True}]}
    summed = tune(limits=limits, verify=verify)
    assert summed.verified and summed.id != tune(limits=limits).id


def test_a_lone_value_is_a_list_of_one_and_a_file_name_is_not_source(daemon):
    def tune(kernel=SAXPY, **parameters):
        args = [ramp(), In(ramp()), numpy.float32(2), numpy.int32(N)]
        options = Options(socket=daemon.socket)
        return gpu_tuned.tune(kernel, "saxpy", args, n=N, parameters=parameters, options=options)

    assert tune(block=64, real="float").parameters == {"block": 64, "real": "float"}
    with pytest.raises(gpu_tuned.BadRequest, match="range"):
        tune(block={"from": 32, "to": 64})
    with pytest.raises(gpu_tuned.BadRequest, match="Path"):
        tune(str(SAXPY))


@pytest.mark.parametrize("full", [False, True])
def test_a_missing_or_stuck_daemon_is_unavailable(site, full):
    for timeout_s in None, 0:
        with pytest.raises(gpu_tuned.Unavailable, match=r"cannot reach.*tunectl --local serve"):
            tune_saxpy(site.path / "absent", timeout_s=timeout_s)
    with impostor(site.path / "stuck", full=full) as path:
        with pytest.raises(gpu_tuned.Unavailable, match="does not answer"):
            tune_saxpy(path)


def test_a_job_outlives_its_timeout(site, daemon):
    daemon.call("Status")
    compile_kernel(SAXPY)
    site.fake(hold=1)
    with pytest.raises(gpu_tuned.TimedOut):
        tune_saxpy(daemon.socket, timeout_s=2)
    site.fake(hold=0)
    wait_for(lambda: daemon.json("list"), "the detached job")
    assert tune_saxpy(daemon.socket).cached


def test_a_lookup_starts_no_job_and_takes_even_a_partial_result(daemon):
    with pytest.raises(gpu_tuned.NotStored):
        tune_saxpy(daemon.socket, lookup_only=True)
    assert daemon.json("jobs") == daemon.json("list") == []
    tuned = tune_saxpy(daemon.socket, budget=2)
    found = tune_saxpy(daemon.socket, lookup_only=True)
    assert (found.id, found.cached, found.partial) == (tuned.id, True, True)
    with pytest.raises(gpu_tuned.BadRequest, match="force"):
        Options(lookup_only=True, force=True)


def test_a_timeout_of_zero_still_starts_the_job(site, daemon):
    daemon.call("Status")
    site.fake(hold=1)
    with pytest.raises((gpu_tuned.TimedOut, gpu_tuned.Unavailable)):
        tune_saxpy(daemon.socket, timeout_s=0)
    site.fake(hold=0)
    wait_for(lambda: daemon.json("list"), "the detached job")


@pytest.mark.parametrize("timeout_s", [0, 0.5])
def test_a_daemon_that_is_late_still_gets_the_job(daemon, timeout_s):
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(gpu_tuned.Unavailable, match="does not answer"):
            tune_saxpy(daemon.socket, timeout_s=timeout_s)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    wait_for(lambda: daemon.json("list"), "the detached job", 30)


def test_the_daemon_decides_which_stored_result_suffices(daemon):
    partial = tune_saxpy(daemon.socket, budget=2)
    assert tune_saxpy(daemon.socket, time_s=60).cached
    daemon.json("pin", partial.id)
    for options in {}, {"exhaustive": True}, {"budget": 3}:
        config = tune_saxpy(daemon.socket, **options)
        assert config.cached and config.partial


def test_a_raw_kernel_launches_the_winning_variant(daemon, monkeypatch):
    """CuPy needs a GPU, so a recorder stands in for it. test_examples.py runs the real one."""

    class Recorder:
        max_dynamic_shared_size_bytes = 49152

        def __init__(self, path, enable_cooperative_groups):
            self.image = Path(path).read_bytes()

        def get_function(self, name):
            self.name = name
            return self

        def __call__(self, *launch, shared_mem):
            self.launch = (*launch[:2], len(launch[2]), shared_mem)

    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(RawModule=Recorder, ndarray=()))
    kernel = types.SimpleNamespace(
        code=(KERNELS / "scripted.cu").read_text(),
        name="by_macro",
        options=("-std=c++17",),
        enable_cooperative_groups=False,
    )
    args = [Out(ramp()), In(ramp()), numpy.int32(N)]
    tuned = gpu_tuned.tune_raw_kernel(
        kernel,
        args,
        n=N,
        parameters={"block": [64], "ns": [50000, 10000]},
        defines={"NS": "ns"},
        shared=60000,
        options=Options(socket=daemon.socket),
    )
    tuned(*args)
    assert tuned.config.parameters == {"block": 64, "ns": 10000}
    assert (tuned.kernel.name, tuned.kernel.image[:4]) == ("by_macro", b"\x7fELF")
    assert tuned.kernel.launch == ((16, 1, 1), (64, 1, 1), 3, 60000)
    assert tuned.kernel.max_dynamic_shared_size_bytes == 60000

    twice, tuned.kernel.launch = numpy.zeros(2 * N, numpy.float32), None
    for index, other in (0, twice), (1, In(twice)), (2, numpy.int32(2 * N)), (2, None):
        with pytest.raises(gpu_tuned.BadRequest, match=rf"args\[{index}\].*autotune"):
            tuned(*args[:index], other, *args[index + 1 :])
    assert tuned.kernel.launch is None


@pytest.mark.parametrize(
    ("problem", "pinned"), [({"n": N}, {1}), ({"n": 25 * N}, {1, 2}), ({}, {1, 2})]
)
def test_an_integer_may_change_only_where_the_size_is_known_to_lie_elsewhere(problem, pinned):
    sizes = gpu_tuned._raw_kernel._sizes_among([ramp(), numpy.int32(N), 25, 0.5], problem)
    assert sizes.keys() == {0, *pinned}


def test_a_stored_result_that_falls_short_is_measured_again(site):
    daemon = site.daemon(config={"quiet_wait_s": 0.05})

    def tune(**options):
        return gpu_tuned.tune(
            (KERNELS / "scripted.cu").read_text(),
            "by_macro",
            [Out(ramp()), In(ramp()), numpy.int32(N)],
            n=N,
            parameters={"block": [64], "ns": [50000, 10000]},
            defines={"NS": "ns"},
            options=Options(socket=daemon.socket, **options),
        )

    site.fake(neighbour=1)
    with pytest.warns(UserWarning, match="disturbed"):
        assert tune(budget=1).disturbed
    site.fake(neighbour=0)
    first = tune(budget=1)
    assert first.partial and not first.disturbed and tune(budget=1).cached
    second = tune(budget=2)
    assert second.parameters["ns"] == 10000 and second.image().data[:4] == b"\x7fELF"
    with pytest.raises(gpu_tuned.TuneError):
        first.image()
