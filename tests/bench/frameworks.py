"""gpu_tuned.triton.autotune against triton.autotune, in one sitting and with empty caches.

usage: frameworks.py TUNECTL [CASE...]      (needs a GPU, PyTorch and Triton)

Each contender is a new process. "private" starts its own daemon, within the time of its first call,
and "service" finds one running. Each line ends with whether it meets its aim, as does the status.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

import torch  # noqa: E402
import triton  # noqa: E402
import triton.testing  # noqa: E402
import triton_kernels as kernels  # noqa: E402

import gpu_tuned.triton  # noqa: E402

LEAST_SPEEDUP, MOST_REGRET, MOST_STORED_MS = 4, 1.03, 20
ROUNDS, CALLS = 9, 2000


def wrap(tuner, case):
    if tuner == "triton":
        return triton.autotune(case.configs, case.key, **case.for_triton)(case.kernel)
    return gpu_tuned.triton.autotune(case.configs, case.key)(case.kernel)


def timed(launch, *arguments):
    torch.cuda.synchronize()
    started = time.perf_counter()
    launch(*arguments)
    torch.cuda.synchronize()
    return time.perf_counter() - started


def first_calls(tuner, name):
    case, found = kernels.CASES[name], []
    kernel = wrap(tuner, case)
    for size in case.sizes:
        grid, arguments, wanted = case.arguments(size)
        seconds = timed(kernel[grid], *arguments)
        assert kernels.is_close(arguments[0], wanted)
        assert tuner == "triton" or not kernel.result["cached"]
        found.append({"seconds": seconds, "pick": case.configs.index(kernel.best_config)})
    return found


def warm_first_call(name, pick=None):
    """With warm caches: of the tuned kernel, or of the plain one with the configuration `pick`."""
    case = kernels.CASES[name]
    kernel = case.kernel if pick else wrap("ours", case)
    keywords = case.configs[int(pick)].all_kwargs() if pick else {}
    grid, arguments, _ = case.arguments(case.sizes[0])
    # Either would do these in its first call, which takes so long that its noise hides the rest.
    triton.runtime.driver.active.get_current_device()
    triton.runtime.cache.triton_key()
    importlib.import_module("triton.experimental.gluon.nvidia.hopper")
    seconds = timed(lambda: kernel[grid](*arguments, **keywords))
    assert pick or kernel.result["cached"]
    return seconds


def regret(case, size, ours, theirs):
    """By Triton's own timer, in turns."""
    if ours == theirs:
        return 1.0
    grid, arguments, _ = case.arguments(size)

    def ms(pick):
        keywords = case.configs[pick].all_kwargs()
        return triton.testing.do_bench(
            lambda: case.kernel[grid](*arguments, **keywords), 5, 25, return_mode="median"
        )

    return statistics.median(ms(ours) / ms(theirs) for _ in range(ROUNDS))


def later_calls():
    """Microseconds on the host, for a kernel so short that the GPU keeps up."""
    case = kernels.Case(kernels.update, kernels.configs(BLOCK=[256, 512]), ["n"], (), None)
    grid, arguments, _ = kernels.for_update(1024)
    tuned = {tuner: wrap(tuner, case) for tuner in ("triton", "ours")}

    def calls(kernel):
        for _ in range(CALLS):
            kernel[grid](*arguments)

    rounds = [{name: timed(calls, each) for name, each in tuned.items()} for _ in range(ROUNDS)]
    return {name: 1e6 / CALLS * min(each[name] for each in rounds) for name in tuned}


def planted():
    """Whether each tuner's pick gives the right output."""
    case, right = kernels.Case(kernels.double, kernels.PLANTED, ["n"], (), None), {}
    x = kernels.random(1 << 25)
    for tuner in "triton", "ours":
        y, launch = torch.zeros_like(x), wrap(tuner, case)[kernels.flat_grid(len(x))]
        launch(y, x, len(x))
        launch(y.zero_(), x, len(x))  # Triton's trials have left the right output there.
        right[tuner] = torch.equal(y, 2 * x)
    return right


def in_new_process(home, socket, function, *words):
    env = {name: value for name, value in os.environ.items() if name != "GPU_TUNED_SOCKET"}
    env.update({name: str(home / name) for name in ("XDG_CACHE_HOME", "TRITON_CACHE_DIR")})
    env.update({"GPU_TUNED_SOCKET": socket} if socket else {})
    command = [sys.executable, __file__, "--part", str(home), function.__name__, *words]
    output = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output.splitlines()[-1])


def stored_answer(home, socket, name, pick):
    """The milliseconds of a later process's first call: the tuned kernel's, and the plain one's."""
    return [
        1e3 * in_new_process(home, socket, warm_first_call, name, *words)
        for words in ([], [str(pick)])
    ]


def compare(folder, socket, names):
    """Each line, and whether it meets its aim."""
    for name in names:
        case = kernels.CASES[name]
        theirs = in_new_process(folder / f"{name}-triton", None, first_calls, "triton", name)
        for way, named in ("private", None), ("service", socket):
            home, title = folder / f"{name}-{way}", f"{name} ({len(case.configs)}), {way}"
            ours = in_new_process(home, named, first_calls, "ours", name)
            for size, own, other in zip(case.sizes, ours, theirs):
                speedup = other["seconds"] / own["seconds"]
                times = f"{own['seconds']:.2f} s against {other['seconds']:.2f} s"
                yield (
                    f"{title}, first call at {size}: {times}, {speedup:.1f}x",
                    speedup >= LEAST_SPEEDUP,
                )
                ratio = regret(case, size, own["pick"], other["pick"])
                yield f"{title}, pick at {size}: {ratio:.3f} of Triton's", ratio <= MOST_REGRET
            ms, plain = stored_answer(home, named, name, ours[0]["pick"])
            yield (
                f"{title}, stored answer: {ms - plain:.1f} ms beyond the plain {plain:.1f} ms",
                ms - plain < MOST_STORED_MS,
            )
    us = in_new_process(folder / "rest", socket, later_calls)
    yield (
        f"a later call: {us['ours']:.2f} µs against {us['triton']:.2f}",
        us["ours"] <= us["triton"],
    )
    right = in_new_process(folder / "rest", socket, planted)
    yield (
        f"with a planted configuration, the output is right: {right}",
        right["ours"] > right["triton"],
    )


def main():
    if sys.argv[1:2] == ["--part"]:
        home, function, *words = sys.argv[2:]
        gpu_tuned._wire.SYSTEM_SOCKET = f"{home}/no-service"
        return print(json.dumps(globals()[function](*words)))
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    tunectl = Path(sys.argv[1]).resolve()
    os.environ["PATH"] = f"{tunectl.parent}:{os.environ['PATH']}"
    print(
        torch.cuda.get_device_name(), f"{len(os.sched_getaffinity(0))} cores,", triton.__version__
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        serve = [tunectl, "--local", "--db", f"{folder}/store.db", "serve"]
        with subprocess.Popen(serve, **pipes) as service:
            socket = service.stdout.readline().strip()
            for line, met in compare(Path(folder), socket, sys.argv[2:] or kernels.CASES):
                print(f"{line}: {'ok' if met else 'MISSED'}", flush=True)
                missed += not met
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
