#!/usr/bin/env python3
"""Times `tunectl --local tune` on large spaces, from empty caches, against another build.

A pick's regret is its time over the best, both from one run with --exhaustive. The floor is a dry
run, which compiles every variant on all cores, plus one launch of each combination.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def tune(build, request, *flags):
    command = [build / "client/tunectl/tunectl", "--local", "tune", request, "--json", *flags]
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"XDG_CACHE_HOME": home}
        start = time.perf_counter()
        result = json.loads(subprocess.check_output(command, env=env))
        return {**result, "process_s": time.perf_counter() - start}


def regret(pick, exhaustive):
    timed = [row for row in exhaustive["candidates"] if row["status"] == "ok"]
    own = [row["time_us"] for row in timed if row["parameters"] == pick["parameters"]]
    return min(own) / exhaustive["best"]["time_us"]


def floor(build, request, exhaustive):
    device = exhaustive["device"]
    gpu = ["--arch", device["arch"], "--sm-count", str(device["sm_count"])]
    dry = tune(build, request, "--dry-run", *gpu)
    timed = [row for row in exhaustive["candidates"] if row["status"] == "ok"]
    return dry["process_s"] + 1e-6 * sum(row["time_us"] for row in timed if row["carveout"] == -1)


def describe(result):
    tried = {json.dumps(r["parameters"]) for r in result["candidates"] if r["status"] != "skipped"}
    phases = ", ".join(f"{name[:-2]} {s:.2f}" for name, s in result["phases"].items() if s >= 0.01)
    return f"{result['process_s']:.2f} s, {len(tried)} tried ({phases})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    default = sorted((ROOT / "tests/workloads/large").glob("*.json"))
    parser.add_argument("requests", nargs="*", type=Path, default=default)
    parser.add_argument("--build", type=Path, default=ROOT / "build/release")
    parser.add_argument("--against", type=Path, help="another build folder")
    parser.add_argument("--its-runs", type=int, default=1, help="in turn with the first runs")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    for request in args.requests:
        runs, others = [], []
        for run in range(args.runs):
            runs.append(tune(args.build, request))
            print(f"{request.stem}: {describe(runs[-1])}", flush=True)
            if args.against and run < args.its_runs:
                others.append(tune(args.against, request))
                print(f"  the other: {describe(others[-1])}", flush=True)
        exhaustive = tune(args.build, request, "--exhaustive")
        regrets = [regret(run["best"], exhaustive) for run in runs]
        median = statistics.median(run["process_s"] for run in runs)
        print(f"{request.stem}: median {median:.2f} s, regret {statistics.fmean(regrets):.3f}")
        least = floor(args.build, request, exhaustive)
        print(f"  floor {least:.2f} s, {median / least:.2f}x that")
        if others:
            theirs = statistics.median(other["process_s"] for other in others)
            print(f"  the other: median {theirs:.2f} s, {theirs / median:.2f}x as long")


if __name__ == "__main__":
    main()
