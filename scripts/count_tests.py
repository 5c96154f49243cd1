"""Adds up Meson's test log and pytest's JUnit files, as `N passed, N failed, N skipped`."""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

CMOCKA_CASE = re.compile(r"^\[ +(OK|SKIPPED) +\] (\w\S*)$", re.MULTILINE)


def count_program(entry: dict[str, str]) -> Counter[str]:
    """Each cmocka case counts. A program without cases counts once."""
    output = entry.get("stdout") or ""
    verdicts = CMOCKA_CASE.findall(output)
    passed = sum(verdict == "OK" for verdict, _ in verdicts)
    # cmocka names a skipped case again in its summary.
    skipped = len({name for verdict, name in verdicts if verdict == "SKIPPED"})
    if entry["result"] not in ("OK", "SKIP"):
        # A crash or a leak fails the program without failing a case.
        failed = max(1, output.count("[ RUN      ]") - passed - skipped)
        return Counter(passed=passed, failed=failed, skipped=skipped)
    if not verdicts:
        return Counter(["passed" if entry["result"] == "OK" else "skipped"])
    return Counter(passed=passed, skipped=skipped)


def verdict_of(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    return "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"


def main() -> int:
    total: Counter[str] = Counter()
    for path in map(Path, sys.argv[1:]):
        if path.suffix == ".xml":
            total.update(map(verdict_of, ElementTree.parse(path).iter("testcase")))
        else:
            for line in path.read_text().splitlines():
                total += count_program(json.loads(line))
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
