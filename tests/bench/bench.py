#!/usr/bin/env python3
"""Times the workloads on this machine's GPU, and writes every result to a folder.

  source   each request as it is, from an empty compile cache, on one warm daemon
  cubin    the requests that have a single binary, from a cubin
  repeat   ten forced runs of each request
  oracle   an independent exhaustive measurement, for the regret of each pick
  peer     Kernel Tuner on the same requests, from an empty compile cache

The last two need the packages of requirements.txt. Stages that have run before are read back from
the folder, so they can be run one at a time.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from judges.score import regret

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"
JUDGES = Path(__file__).resolve().with_name("judges")
SINGLE = ["saxpy", "saxpy_small", "reduce", "gather", "stencil", "histogram", "queue", "bigint"]
ALL = [*SINGLE, "deposit", "mix", "matmul", "blur"]
STAGES = ["source", "cubin", "repeat", "oracle", "peer"]
PHASES = [
    "queue_s",
    "compile_s",
    "load_s",
    "fill_s",
    "check_s",
    "measure_s",
    "store_s",
    "gpu_busy_s",
]
RUNS = 10

Json = dict[str, Any]


class Service:
    def __init__(self, build: Path, socket: Path) -> None:
        self.command = [str(build / "client/tunectl/tunectl"), "--socket", str(socket)]

    def tune(self, request: Path, *flags: str) -> Json:
        start = time.perf_counter()
        text = subprocess.check_output([*self.command, "tune", str(request), "--json", *flags])
        wall = time.perf_counter() - start
        return {**json.loads(text), "process_s": wall}


@contextlib.contextmanager
def warm_service(build: Path, folder: Path) -> Iterator[Service]:
    """A private daemon with an empty store and cache, whose worker has its context."""
    reader, writer = os.pipe()
    command = [build / "daemon/tuned", "--private", "--socket", folder / "socket"]
    command += [
        "--db",
        folder / "store.db",
        "--set",
        "worker_idle_s=600",
        "--ready-fd",
        str(writer),
    ]
    with subprocess.Popen([str(word) for word in command], pass_fds=[writer]) as daemon:
        try:
            os.close(writer)
            with open(reader) as ready:
                if (said := ready.read()) != "ready\n":
                    sys.exit(f"tuned did not start: {said}")
            service = Service(build, folder / "socket")
            service.tune(ROOT / "kernels/examples/transpose.json")
            yield service
        finally:
            daemon.terminate()


def save(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def cubin_request(name: str, arch: str, folder: Path) -> Path:
    request = json.loads((WORKLOADS / f"{name}.json").read_text())
    source = WORKLOADS / request["kernel"]["file"]
    cubin = folder / f"{source.stem}.{arch}.cubin"
    folder.mkdir(parents=True, exist_ok=True)
    if not cubin.exists():
        subprocess.run(["nvcc", "-cubin", f"-arch={arch}", "-o", cubin, source], check=True)
    request["kernel"]["file"] = cubin.name
    save(folder / f"{name}.json", request)
    return folder / f"{name}.json"


def run_ours(args: argparse.Namespace, service: Service) -> None:
    for name in args.only if "source" in args.stages else []:
        save(args.out / "source" / f"{name}.json", service.tune(WORKLOADS / f"{name}.json"))
    arch = service.tune(WORKLOADS / "saxpy_small.json")["device"]["arch"]
    for name in (name for name in args.only if name in SINGLE and "cubin" in args.stages):
        request = cubin_request(name, arch, args.build / "bench-cubins")
        save(args.out / "cubin" / f"{name}.json", service.tune(request, "--force"))
    for name in args.only if "repeat" in args.stages else []:
        runs = [service.tune(WORKLOADS / f"{name}.json", "--force") for _ in range(RUNS)]
        save(args.out / "repeat" / f"{name}.json", [run | {"candidates": None} for run in runs])


def run_judge(args: argparse.Namespace, judge: str, names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"CUPY_CACHE_DIR": f"{cache}/cupy", "CUDA_CACHE_PATH": f"{cache}/cuda"}
        command = [sys.executable, JUDGES / f"{judge}.py", args.out / f"{judge}.json"]
        subprocess.run(command + [WORKLOADS / f"{n}.json" for n in names], check=True, env=env)


def load(args: argparse.Namespace, stage: str) -> dict[str, Any]:
    paths = {name: args.out / stage / f"{name}.json" for name in args.only}
    return {name: json.loads(path.read_text()) for name, path in paths.items() if path.exists()}


def print_phases(stage: str, results: dict[str, Json]) -> None:
    print(f"\n{stage + ', ms':14}{'all':>8}" + "".join(f"{phase[:-2]:>9}" for phase in PHASES))
    for name, result in results.items():
        cells = "".join(f"{1e3 * result['phases'].get(phase, 0):9.1f}" for phase in PHASES)
        best = result["best"]
        pick = f"{list(best['parameters'].values())} {best['carveout']} {best['time_us']:.4g} us"
        print(f"{name:14}{1e3 * result['elapsed_s']:8.0f}{cells}  {pick}", *result["warnings"])
    times = [1e3 * result["elapsed_s"] for result in results.values()]
    print(f"median {statistics.median(times):.0f}, longest {max(times):.0f}, sum {sum(times):.0f}")


def print_scores(args: argparse.Namespace) -> int:
    table = json.loads((args.out / "oracle.json").read_text())
    print()
    for name, runs in load(args, "repeat").items():
        picks = [(run["best"]["parameters"], run["best"]["carveout"]) for run in runs]
        regrets = [regret(table[name], *pick) for pick in picks]
        print(f"{name:14}{len(runs)} runs, {len(set(map(str, picks)))} picks,", end=" ")
        print(f"regret {min(regrets):.3f} to {max(regrets):.3f}")
    command = [
        sys.executable,
        JUDGES / "score.py",
        args.out / "oracle.json",
        args.out / "source",
    ]
    if (args.out / "peer.json").exists():
        command += ["--peer", args.out / "peer.json"]
    print(flush=True)
    return subprocess.run(command).returncode


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--stages", nargs="*", choices=STAGES, default=STAGES)
    parser.add_argument("--only", nargs="+", choices=ALL, default=ALL)
    args = parser.parse_args()
    args.build = args.build.resolve()
    args.out.mkdir(parents=True, exist_ok=True)
    if {"source", "cubin", "repeat"} & set(args.stages):
        with tempfile.TemporaryDirectory() as folder:
            with warm_service(args.build, Path(folder)) as service:
                run_ours(args, service)
    if "oracle" in args.stages:
        run_judge(args, "oracle", args.only)
    if "peer" in args.stages:
        # Kernel Tuner cannot take deposit's template.
        run_judge(args, "peer", [name for name in args.only if name != "deposit"])
    for stage in ("source", "cubin"):
        if results := load(args, stage):
            print_phases(stage, results)
    return print_scores(args) if (args.out / "oracle.json").exists() else 0


if __name__ == "__main__":
    sys.exit(main())
