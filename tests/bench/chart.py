#!/usr/bin/env python3
"""usage: chart.py FOLDER > docs/peer.svg    Draws the times that bench.py left in FOLDER."""

import json
import math
import sys
from pathlib import Path

OURS, PEER, INK, GRID = "#0b6bcb", "#c75b12", "#222", "#ddd"
LEFT, WIDTH, TOP, ROW = 110, 520, 64, 28
SHORTEST_S, LONGEST_S = 0.01, 100


def position(seconds: float) -> float:
    return LEFT + WIDTH * math.log(seconds / SHORTEST_S) / math.log(LONGEST_S / SHORTEST_S)


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def row(name: str, ours: float, peer: float, y: float) -> list[str]:
    a, b = position(ours), position(peer)
    return [
        text(LEFT - 12, y + 4, name, "end"),
        f'<path d="M{a:.0f} {y}H{b:.0f}" stroke="#999" stroke-width="2"/>',
        f'<rect x="{b - 6:.0f}" y="{y - 6}" width="12" height="12" fill="{PEER}"/>',
        f'<circle cx="{a:.0f}" cy="{y}" r="5" fill="{OURS}"/>',
        text(LEFT + WIDTH + 70, y + 4, f"{peer / ours:.1f}×", "end"),
    ]


def main() -> None:
    folder = Path(sys.argv[1])
    peers = json.loads((folder / "peer.json").read_text())
    results = {n: json.loads((folder / "source" / f"{n}.json").read_text()) for n in peers}
    bottom = TOP + ROW * len(peers)
    device = next(iter(results.values()))["device"]["name"]
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 22, f"Time to tune from source, on an {device}"),
        text(LEFT, 46, "● gpu-tuned", colour=OURS),
        text(LEFT + 110, 46, "■ Kernel Tuner", colour=PEER),
        text(LEFT + WIDTH + 70, 46, "as fast", "end"),
    ]
    for seconds in (0.01, 0.1, 1, 10, 100):
        x = position(seconds)
        parts.append(f'<path d="M{x:.0f} {TOP - 8}V{bottom}" stroke="{GRID}"/>')
        parts.append(text(x, bottom + 18, f"{seconds:g} s", "middle"))
    for i, name in enumerate(sorted(peers, key=lambda name: -peers[name]["wall_s"])):
        parts += row(name, results[name]["elapsed_s"], peers[name]["wall_s"], TOP + ROW * i + 10)
    size = f'width="{LEFT + WIDTH + 84}" height="{bottom + 30}"'
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    print(*parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
