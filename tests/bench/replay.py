#!/usr/bin/env python3
"""Scores the search on recorded spaces, through `tunectl replay`.

A score is the best time in a file over the best time found: the median over seeds, then the mean
over files. Files named KERNEL-GPU.csv serve as priors for the other files of their kernel.
"""

import argparse
import csv
import json
import math
import random
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

BUDGETS = (50, 100, 200)
Row = tuple[str, ...]


@dataclass
class Space:
    path: Path
    names: list[str]
    times: dict[Row, float]

    @classmethod
    def read(cls, path: Path) -> "Space":
        with path.open(newline="") as file:
            rows = list(csv.DictReader(file))
        names = [name for name in rows[0] if name != "time_ms"]
        times = {tuple(row[n] for n in names): float(row["time_ms"] or "inf") for row in rows}
        return cls(path, names, times)

    @property
    def kernel(self) -> str:
        return self.path.stem.partition("-")[0]

    @property
    def is_nvidia(self) -> bool:
        return not self.path.stem.partition("-")[2].startswith(("mi", "w"))

    def score(self, evaluated: list[dict[str, Any]]) -> float:
        found = min(self.times[tuple(str(row[n]) for n in self.names)] for row in evaluated)
        return min(self.times.values()) / found

    def part(self, path: Path, least: int, chance: random.Random) -> "Space":
        """A space of `least` to six times as many rows, with fewer values of each parameter."""
        while True:
            rows, size = list(self.times), least * 6 ** chance.random()
            while len(rows) > min(6 * least, 1.5 * size):
                column, value = chance.choice(list(enumerate(chance.choice(rows))))
                rows = [row for row in rows if row[column] != value] or rows
            if len(rows) >= least and any(math.isfinite(self.times[row]) for row in rows):
                break
        with path.open("w", newline="") as file:
            csv.writer(file).writerow([*self.names, "time_ms"])
            csv.writer(file).writerows([*row, self.times[row]] for row in rows)
        return Space(path, self.names, {row: self.times[row] for row in rows})


@dataclass
class Bench:
    tunectl: Path
    seeds: range
    in_flight: int
    each: Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]

    def replay(self, space: Space, seed: int, *flags: object) -> Any:
        words = [self.tunectl, "replay", space.path, "--json", "--timing", "--seed", seed, *flags]
        words += ["--in-flight", self.in_flight]
        return json.loads(subprocess.check_output([str(word) for word in words]))

    def runs(self, space: Space, *flags: object) -> list[Any]:
        return list(self.each(lambda seed: self.replay(space, seed, *flags), self.seeds))

    def runs_on_parts(self, space: Space, least: int, folder: Path) -> list[tuple[Space, Any]]:
        def run(seed: int) -> tuple[Space, Any]:
            part = space.part(folder / f"{seed}.csv", least, random.Random(seed))
            return part, self.replay(part, seed)

        return list(self.each(run, range(4 * self.seeds.start, 4 * self.seeds.stop)))


def median(space: Space, runs: list[Any], budget: int) -> float:
    return statistics.median(space.score(run["evaluated"][:budget]) for run in runs)


def show(label: str, *cells: float | str) -> None:
    texts = [f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"{label:46}" + "".join(f"{text:>10}" for text in texts), flush=True)


def score_alone(bench: Bench, spaces: list[Space]) -> dict[Path, float]:
    """Returns each space's score at 100 trials."""
    show("trials", *map(str, BUDGETS))
    scores, timings = {}, []
    for space in spaces:
        runs = bench.runs(space, "--budget", max(BUDGETS))
        scores[space.path] = [median(space, runs, budget) for budget in BUDGETS]
        timings += [run["choice_ms"] for run in runs]
        show(space.path.stem, *scores[space.path])
    show("mean", *map(statistics.mean, zip(*scores.values(), strict=True)))
    mean = statistics.mean(timing["mean"] for timing in timings)
    longest = statistics.median(timing["max"] for timing in timings)
    print(f"A choice takes {mean:.2f} ms; a run's longest takes {longest:.2f} ms at the median.")
    return {path: row[BUDGETS.index(100)] for path, row in scores.items()}


def score_priors(bench: Bench, spaces: list[Space], alone: dict[Path, float]) -> None:
    pairs = [(a, b) for a, b in permutations(spaces, 2) if a.kernel == b.kernel]
    print()
    show("with a prior", "25", "100", "cost")
    near = []
    for space, prior in pairs:
        runs = bench.runs(space, "--budget", 100, "--prior", prior.path)
        early, late = median(space, runs, 25), median(space, runs, 100)
        show(f"{space.path.stem} from {prior.path.stem}", early, late, alone[space.path] - late)
        if space.is_nvidia and prior.is_nvidia:
            near.append(early)
    if near:
        show("mean, between NVIDIA cards", statistics.mean(near))


def show_stops(label: str, runs: list[tuple[Space, Any]]) -> None:
    regrets = [1 / space.score(run["evaluated"]) for space, run in runs]
    trials = statistics.median(len(run["evaluated"]) for _, run in runs)
    share = statistics.mean(len(run["evaluated"]) / len(space.times) for space, run in runs)
    misses = [str(sum(regret > limit for regret in regrets)) for limit in (1.01, 1.03)]
    show(label, str(len(runs)), f"{trials:.0f}", f"{share:.0%}", *misses)


def score_stopping(bench: Bench, spaces: list[Space]) -> None:
    print()
    show("until settled", "runs", "median", "of space", "over 1%", "over 3%")
    wholes = []
    parts: dict[int, list[tuple[Space, Any]]] = {50: [], 500: []}
    with tempfile.TemporaryDirectory() as folder:
        for space in spaces:
            runs = [(space, run) for run in bench.runs(space)]
            show_stops(space.path.stem, runs)
            wholes += runs
            for least, found in parts.items():
                found += bench.runs_on_parts(space, least, Path(folder))
    show_stops("all of these", wholes)
    for least, found in parts.items():
        show_stops(f"parts of {least} to {6 * least} rows", found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", type=Path, help="a folder of CSV files")
    parser.add_argument("--tunectl", type=Path, default=Path("build/client/tunectl/tunectl"))
    parser.add_argument("--seeds", type=int, default=31)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--in-flight", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--stopping", action="store_true", help="score the stopping rule instead")
    options = parser.parse_args()
    spaces = [Space.read(path) for path in sorted(options.spaces.glob("*.csv"))]
    if not spaces:
        parser.error(f"{options.spaces} holds no CSV file")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with ThreadPoolExecutor(options.jobs) as pool:
        bench = Bench(options.tunectl, seeds, options.in_flight, pool.map)
        if options.stopping:
            score_stopping(bench, spaces)
        else:
            score_priors(bench, spaces, score_alone(bench, spaces))


if __name__ == "__main__":
    main()
