#!/usr/bin/env python3
"""Prints a manual's source, with @COMMANDS@ replaced by what `tunectl --help` says of each."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path


def help_of(tunectl: str, *command: str) -> str:
    # LeakSanitizer cannot run in every place where a build can.
    env = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    return subprocess.check_output([tunectl, *command, "--help"], encoding="utf-8", env=env)


def escape(text: str) -> str:
    return re.sub(r"([\\*_]|^[-.#|\[\]`;:])", r"\\\1", text)


def section(text: str) -> Iterator[str]:
    usage, summary, *rest = text.partition("\nGlobal flags:")[0].strip().split("\n\n")
    yield f"## {escape(usage.removeprefix('Usage: '))}\n\n{summary}."
    for paragraph in rest:
        yield ""
        in_flag = False
        for line in paragraph.splitlines():
            if flag := re.fullmatch(r" {1,6}((?:-\S+(?: \S+)?, )*-\S+(?: \S+)?)(?: +(.*))?", line):
                in_flag = True
                yield f"\n*{escape(flag[1])}*"
                if flag[2]:
                    yield f"\t{escape(flag[2])}"
            else:
                if in_flag and not line.startswith(" "):
                    in_flag = False
                    yield ""
                yield "\t" * in_flag + escape(line.strip())
    yield ""


def main(template: str, tunectl: str) -> None:
    commands = re.findall(r"^  ([a-z][-a-z]*) ", help_of(tunectl), re.MULTILINE)
    lines = [line for command in commands for line in section(help_of(tunectl, command))]
    page = Path(template).read_text(encoding="utf-8").replace("@COMMANDS@", "\n".join(lines))
    sys.stdout.buffer.write(re.sub(r"\n{3,}", "\n\n", page).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
