#!/usr/bin/python3
"""options.py [BUILD [LAUNCHES]]: what each option of `tutti run` costs a collective of two ranks.

Prints Tutti's time in microseconds: the median of the launches, which take the options in turns.
"""
import json
import os
import subprocess
import sys
import tempfile
from statistics import median

Cell = tuple[str, int]


def launch(build: str, variables: dict[str, str]) -> dict[Cell, float]:
    command = [f"{build}/bin/tutti", "bench", "-n2", "-cbcast,allreduce", "-s8,64k", "-t10", "--json"]
    done = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, check=True)
    return {(cell["collective"], cell["bytes"]): cell["tutti_us"]
            for cell in json.loads(done.stdout)["cells"]}


def main(build: str = "build", launches: str = "11") -> None:
    with tempfile.NamedTemporaryFile("w") as rules:
        # None fits, so a call looks at all that its collective has.
        print("tutti-rules 1", *(f"{name} ranks={3 + i} host" for name in ("bcast", "allreduce")
                                 for i in range(100)), sep="\n", file=rules, flush=True)
        options: dict[str, dict[str, str]] = {
            "none": {}, "--rules": {"TUTTI_RULES": rules.name},
            "--reproducible": {"TUTTI_REPRODUCIBLE": "1"}, "--report": {"TUTTI_REPORT": "1"},
            "--timeout": {"TUTTI_TIMEOUT": "60"}, "--check": {"TUTTI_CHECK": "1"}}
        turns = [{name: launch(build, variables) for name, variables in options.items()}
                 for _ in range(int(launches))]
    cells = list(turns[0]["none"])
    print(f"{'option':15}", *(f"{name} {size}".rjust(16) for name, size in cells))
    for name in options:
        print(f"{name:15}", *(f"{median(turn[name][cell] for turn in turns):16.2f}" for cell in cells))


if __name__ == "__main__":
    main(*sys.argv[1:])
