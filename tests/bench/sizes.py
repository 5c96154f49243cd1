#!/usr/bin/env python3
"""Tunes ranges of sizes, and sets each table against tuning single sizes that it did not measure.

The sizes are drawn evenly in their logarithm. Each is tuned exhaustively with the table's answer as
the baseline, so that the two meet in the finals.
"""

import argparse
import json
import math
import random
import statistics
import tempfile
from pathlib import Path

from bench import ROOT, WORKLOADS, save, warm_service


def unmeasured(table, seed):
    draw, taken = random.Random(seed), [row["sizes"] for row in table["measured"]]
    while True:
        size = {
            name: round(math.exp(draw.uniform(math.log(axis["from"]), math.log(axis["to"]))))
            for name, axis in table["axes"].items()
        }
        if size not in taken:
            yield size


def flags(flag, size):
    return [word for name, value in size.items() for word in (flag, f"{name}={value}")]


def regret(service, path, size, folder):
    answer = service.tune(path, *flags("--at", size))["best"]
    request = json.loads(path.read_text()) | {"baseline": answer["parameters"]}
    request["kernel"]["file"] = str(path.parent / request["kernel"]["file"])
    save(folder / "alone.json", request)
    alone = service.tune(folder / "alone.json", *flags("--set", size), "--exhaustive")
    rows = [row for row in alone["candidates"] if row["parameters"] == answer["parameters"]]
    own = next((row for row in rows if row["carveout"] == answer["carveout"]), rows[0])
    return own["time_us"] / alone["best"]["time_us"]


def judge(args, path, folder):
    build = args.build.resolve()
    with warm_service(build, folder / "range") as service:
        cold, warm = service.tune(path), service.tune(path, "--force")
        sizes = zip(range(args.sizes), unmeasured(warm["sizes"], args.seed))
        regrets = [(regret(service, path, size, folder), size) for _, size in sizes]
    largest = {name: axis["to"] for name, axis in warm["sizes"]["axes"].items()}
    with warm_service(build, folder / "one") as service:
        one = service.tune(path, *flags("--set", largest))
    for ratio, size in regrets:
        print(f"  {ratio:.3f} at {size}")
    ratios = [ratio for ratio, _ in regrets]
    print(
        f"{path.stem}: {cold['process_s']:.2f} s, {warm['process_s']:.2f} s once compiled, and "
        f"{one['process_s']:.2f} s for the largest size alone; regret "
        f"{statistics.geometric_mean(ratios):.3f} mean, {max(ratios):.3f} worst",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    default = sorted((WORKLOADS / "sizes").glob("*.json"))
    parser.add_argument("requests", nargs="*", type=Path, default=default)
    parser.add_argument("--build", type=Path, default=ROOT / "build/release")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sizes", type=int, default=10)
    args = parser.parse_args()
    for path in args.requests:
        with tempfile.TemporaryDirectory() as folder:
            judge(args, path.resolve(), Path(folder))


if __name__ == "__main__":
    main()
