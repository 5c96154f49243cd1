"""Stored results made without tuning, as `tunectl export` writes them."""

import json


def record(number, block=96, **changes):
    """A clean result under the key `number`. `changes` replace its fields."""
    launch = {"block": [block, 1, 1], "grid": [11, 1, 1], "shared": 512}
    best = {"parameters": {"block": block}, "carveout": -1, "status": "ok", "time_us": 12.5}
    baseline = {**best, "parameters": {"block": 1024}, "time_us": 25.0}
    failed = {"parameters": {"block": 7}, "carveout": -1, "status": "fault", "reason": 'a, "b"'}
    result = {
        "key": f"{number:064x}",
        "kernel": "saxpy",
        "problem": {"n": number},
        "device": {"name": "GPU A", "arch": "sm_90", "sm_count": 132},
        "driver": "1.0",
        "toolkit": "13.0",
        "verified": True,
        "best": {**best, **launch},
        "baseline": baseline,
        "speedup": 2.0,
        "search": {"effort": "exhaustive", "combinations": 3, "tried": 3},
        "created": 1_700_000_000 + number,
        "warnings": [],
        "candidates": [best, baseline, failed],
    }
    return {"result": {**result, **changes}, "request": {"problem": {"n": number}}}


def archive(records):
    """The text of a file for `tunectl import`."""
    lines = [{"format": "gpu-tuned", "version": 1}, *records]
    lines.append({"end": len(lines) - 1})
    return "".join(json.dumps(line) + "\n" for line in lines)


def load(daemon, records, *flags, **how):
    """Imports the records, and returns the counts."""
    return daemon.json("import", "-", *flags, input=archive(records), **how)


def exported(daemon, *arguments, **how):
    lines = daemon.tunectl("export", *arguments, **how).stdout.splitlines()
    return [json.loads(line) for line in lines[1:-1]]
