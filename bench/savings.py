#!/usr/bin/python3
"""savings.py BUILD RUNS PROGRAM [ARGUMENTS]: holds what --compare says against whole runs.

Starts the program on two ranks of Open MPI, in turns without Tutti, with it, and with --compare.
"""
import json
import subprocess
import sys
import tempfile
import time
from statistics import median

MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "-n", "2"]


def seconds_of(*command: str) -> float:
    began = time.monotonic()
    subprocess.run([*MPIRUN, *command], check=True, capture_output=True)
    return time.monotonic() - began


def main(build: str, runs: str, *program: str) -> None:
    tutti = [f"{build}/bin/tutti", "run"]
    on_host, differences, reports = [], [], []
    with tempfile.NamedTemporaryFile("r") as file:
        for _ in range(int(runs)):
            on_host.append(seconds_of(*program))
            differences.append(on_host[-1] - seconds_of(*tutti, *program))
            seconds_of(*tutti, "--compare", f"--report={file.name}", *program)
            file.seek(0)
            reports.append(json.load(file))
    differences.sort()
    quarter = len(differences) // 4
    print(f"whole runs: {median(on_host):.3f} s on the host, {median(differences):.3f} s saved "
          f"(quartiles {differences[quarter]:.3f} and {differences[-1 - quarter]:.3f})")
    print(f"--compare:  {median(report['saved_seconds'] for report in reports):.3f} s "
          f"+- {median(report['uncertainty_seconds'] for report in reports):.3f} s saved")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
