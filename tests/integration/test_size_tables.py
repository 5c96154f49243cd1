"""Tables of sizes that come from a file: what import refuses, and that all readers choose alike."""

import copy
import json
import sys

import pytest

from harness import ROOT
from harness.records import archive, load, record

sys.path.insert(0, str(ROOT / "python"))
from gpu_tuned import _sizes

PLAIN = {"block": [32, 1, 1], "grid": [4096, 4096, 1], "shared": 0, "repeat": 1}
LAST = 100


def table(when=1, most_blocks=0, **step):
    """Its first winner has these changes. The second takes the sizes that it cannot."""
    first = {"parameters": {"block": 32}, "carveout": -1, "when": when, "steps": [PLAIN | step]}
    second = {"parameters": {"block": 64}, "carveout": -1, "steps": [PLAIN]}
    return {
        "axes": {"n": {"from": 1, "to": LAST, "step": 1}},
        "winners": [first, second],
        "ranges": [{"sizes": {"n": [1, LAST]}, "winners": [0, 1], "most_blocks": [most_blocks, 0]}],
        "single": {"winner": 1},
    }


def where(condition):
    return [n for n in range(1, LAST + 1) if condition(n)]


# A table, and the sizes that its first winner is for. No failure can hide behind a zero.
CASES = [
    (table(shared="(7 // (n - 5)) * 0"), where(lambda n: n != 5)),
    (table(shared="(7 % (n - 5) + ceil_div(7, n - 6)) & 0"), where(lambda n: n not in (5, 6))),
    (table(shared="int(min(1.5, 7 / (n - 5))) * 0"), where(lambda n: n != 5)),
    (table(shared="int(7.5 // (n - 5) + 7.5 % (n - 6)) * 0"), where(lambda n: n not in (5, 6))),
    (table(when="not 7 // (n - 5)"), where(lambda n: n > 12)),
    (table(when="7 // (n - 5)"), where(lambda n: n <= 12 and n != 5)),
    (table(when="n == 5 or 7 // (n - 5) < 9"), where(lambda n: True)),
    (table(when="n != 5 and 7 / (n - 5) or 0.5"), where(lambda n: True)),
    (table(shared="0 if n == 5 else abs(7 // (n - 5))"), where(lambda n: True)),
    (table(when="(0.5 if 7 // (n - 5) else 1.5) > 0"), where(lambda n: n != 5)),
    (table(when="sqrt(n - 50) != 0.5"), where(lambda n: n >= 50)),
    (table(when="3 ** (n - 9) > 0"), where(lambda n: 9 <= n <= 48)),
    (table(when="n ** 4000000000000 > 0"), [1]),
    (table(when="(n - 2.5) ** 0.5 < 99"), where(lambda n: n > 2)),
    (table(when="1 << (n - 9)"), where(lambda n: 9 <= n <= 71)),
    (table(when="7 >> (n - 9) >= 0"), where(lambda n: n >= 9)),
    (table(when="n * 2 ** 57"), where(lambda n: n < 64)),
    (table(when="n + 9223372036854775800"), where(lambda n: n < 8)),
    (table(when="int(2.5 ** n) != 1"), where(lambda n: n < 48)),
    (table(cluster=["n - 1", 1, 1]), [2, 3, 5, 9, 17]),
    (table(cluster=["n", 4, 1]), [1, 2, 4]),
    (table(most_blocks=132, grid=["n", 3, 2]), where(lambda n: n <= 22)),
    (table(repeat="n * 1000 - 2000"), where(lambda n: 2 <= n <= 67)),
    (table(shared="n * 2 ** 26"), where(lambda n: n < 32)),
]

PROGRAM = """
#include <stdio.h>
#include "winners.h"
#define SHOW(choose) for (int n = 1; n <= %d; n++) printf("%%d", choose(n, &step)); puts("");
int main(void) {
    struct gpu_tuned_step step;
    %s
    return 0;
}
"""


def winners(sizes):
    return "".join("0" if n in sizes else "1" for n in range(1, LAST + 1))


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -x c++ -std=c++11 -O2"])
def test_the_header_passes_over_a_winner_that_fails_at_a_size(site, daemon, compiler):
    load(daemon, [record(i, kernel=f"k{i}", sizes=case[0]) for i, case in enumerate(CASES)])
    load(daemon, [record(99, kernel="op_add")])
    daemon.tunectl("export", "-o", "winners.h")
    shown = " ".join(f"SHOW(gpu_tuned_k{i}_choose)" for i in range(len(CASES)))
    source = site.write("main.c", PROGRAM % (LAST, shown))
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-fsanitize-undefined-trap-on-error"]
    strict += ["-fsanitize=undefined,float-divide-by-zero,float-cast-overflow"]
    site.run([*compiler.split(), *strict, source, "-lm", "-o", "main"])
    assert site.run(["./main"]).stdout.split() == [winners(sizes) for _, sizes in CASES]


@pytest.mark.parametrize("table, sizes", CASES)
def test_python_passes_over_the_same(table, sizes):
    assert where(lambda n: _sizes.choose(table, {"n": n})["parameters"]["block"] == 32) == sizes


def changed(path, value):
    sizes = place = copy.deepcopy(table())
    *way, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    for key in way:
        place = place[key]
    place[last] = value
    if value is None:
        del place[last]
    return {"sizes": sizes}


def test_import_names_what_is_wrong_with_a_table_and_stores_nothing(daemon):
    best = record(1)["result"]["best"]
    for changes, cause in [
        (changed("winners", []), "sizes.winners"),
        (changed("ranges.0.winners", [2]), "sizes.ranges[0].winners[0]"),
        (changed("ranges.0.sizes", {}), "sizes.ranges[0].sizes.n"),
        (changed("axes.n.step", None), "sizes.axes.n"),
        (changed("winners.0.when", "m > 3"), "sizes.winners[0].when"),
        (changed("winners.0.steps.0.grid", ["n +", 1, 1]), "steps[0].grid[0]"),
        (changed("winners.0.steps.0.block", 32), "steps[0].block"),
        (changed("winners.0.steps.0.repeat", None), "repeat"),
        ({"best": best | {"steps": [{}]}}, "the steps of `best`"),
    ]:
        text = archive([record(1), record(2, **changes)])
        said = daemon.tunectl("import", "-", input=text, status=2).stderr
        assert cause in said, json.dumps(changes)
        assert daemon.json("list") == []
