#!/usr/bin/env python3
"""Times each of Tutti's plans against Open MPI's algorithm of the same name and parameters.

Prints Tutti's time over Open MPI's: the median over several launches of `tutti bench`. A star marks
a miss of the target, which is 1.25 below 64 KiB and 1.1 from there up. Exits with 1 after a miss.
"""
import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

WIDTH = 4  # every fanout and radix of a tree, and the window: Open MPI's default


@dataclass(frozen=True)
class Plan:
    collective: str
    name: str
    number: int  # Open MPI's
    parameter: str = ""
    host_parameter: str = ""
    segmented: bool = False  # whether Open MPI's takes a segment size


# Open MPI 4.1 has no knomial reduce.
PLANS = (
    Plan("bcast", "linear", 1),
    Plan("bcast", "chain", 2, "fanout", "chain_fanout", segmented=True),
    Plan("bcast", "pipeline", 3, segmented=True),
    Plan("bcast", "split_binary", 4, segmented=True),
    Plan("bcast", "binary", 5, segmented=True),
    Plan("bcast", "binomial", 6, segmented=True),
    Plan("bcast", "knomial", 7, "radix", "knomial_radix", segmented=True),
    Plan("bcast", "scatter_allgather", 8),
    Plan("bcast", "scatter_ring", 9),
    Plan("alltoall", "linear", 1),
    Plan("alltoall", "pairwise", 2),
    Plan("alltoall", "bruck", 3),
    Plan("alltoall", "linear_sync", 4, "window", "max_requests"),
    Plan("alltoall", "two_proc", 5),
    Plan("gather", "linear", 1),
    Plan("gather", "binomial", 2),
    Plan("gather", "linear_sync", 3),
    Plan("reduce", "linear", 1),
    Plan("reduce", "chain", 2, "fanout", "chain_fanout", segmented=True),
    Plan("reduce", "pipeline", 3, segmented=True),
    Plan("reduce", "binary", 4, segmented=True),
    Plan("reduce", "binomial", 5, segmented=True),
    Plan("reduce", "in_order_binary", 6, segmented=True),
    Plan("reduce", "rabenseifner", 7),
)


def forcing(plan: Plan, segment: int) -> dict[str, str]:
    """The variables that make both sides run the plan."""
    host = f"OMPI_MCA_coll_tuned_{plan.collective}_algorithm"
    variables = {host: str(plan.number), f"{host}_segmentsize": str(segment)}
    parameters = ["on=p2p"] + [f"segment={segment}"] * plan.segmented
    if plan.parameter:
        variables[f"{host}_{plan.host_parameter}"] = str(WIDTH)
        parameters.append(f"{plan.parameter}={WIDTH}")
    return variables | {f"TUTTI_{plan.collective.upper()}": f"{plan.name}:{','.join(parameters)}"}


def launch(plans: list[Plan], ranks: int, options: argparse.Namespace) -> dict[tuple[Plan, int], float]:
    """One job can force one plan of each collective. Returns the ratios by plan and bytes."""
    variables = dict(os.environ, OMPI_MCA_coll_tuned_use_dynamic_rules="1")
    for plan in plans:
        variables |= forcing(plan, options.segment)
    crowded = ranks > len(os.sched_getaffinity(0))
    by_collective = {plan.collective: plan for plan in plans}
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        subprocess.run(
            [options.mpirun, "--allow-run-as-root", "--oversubscribe", "--timeout", "600", "-n", str(ranks),
             "--bind-to", "none" if crowded else "core", "--mca", "mpi_yield_when_idle", str(int(crowded)),
             "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
             options.tutti, "bench", "--mpi=openmpi", f"--collectives={','.join(by_collective)}",
             f"--sizes={options.sizes}", f"--time={options.time}", f"--json={results}"],
            env=variables, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        cells = json.loads(results.read_text())["cells"]
    for cell in cells:
        if "speedup" not in cell:
            sys.exit(f"plans.py: a cell was skipped or wrong: {cell}")
    return {(by_collective[cell["collective"]], cell["bytes"]): 1 / cell["speedup"] for cell in cells}


def measure(plans: list[Plan], ranks: int, options: argparse.Namespace) -> dict[Plan, dict[int, float]]:
    queues = [list(queue) for _, queue in itertools.groupby(plans, lambda plan: plan.collective)]
    ratios: dict[Plan, dict[int, list[float]]] = {plan: defaultdict(list) for plan in plans}
    for _ in range(options.launches):
        for together in itertools.zip_longest(*queues):
            for (plan, size), ratio in launch([plan for plan in together if plan], ranks, options).items():
                ratios[plan][size].append(ratio)
    return {plan: {size: statistics.median(each) for size, each in row.items()} for plan, row in ratios.items()}


def misses(size: int, ratio: float) -> bool:
    return ratio > (1.25 if size < 64 << 10 else 1.1)


def show(ranks: int, table: dict[Plan, dict[int, float]]) -> None:
    sizes = next(iter(table.values()))
    print(f"{f'{ranks} ranks; bytes':26}" + "".join(f"{size:>10} " for size in sizes))
    for plan, row in table.items():
        figures = "".join(f"{ratio:10.2f}{'*' if misses(size, ratio) else ' '}" for size, ratio in row.items())
        print(f"{plan.collective:9}{plan.name:17}{figures}", flush=True)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 4], help="one table for each")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="collectives or algorithms to time")
    parser.add_argument("--sizes", default="8,64k,1M,4M", help="bytes in a block")
    parser.add_argument("--segment", type=int, default=0, help="bytes; if not 0, only plans with segments run")
    parser.add_argument("--time", type=int, default=50, help="milliseconds for each cell")
    parser.add_argument("--launches", type=int, default=3, help="for each plan")
    parser.add_argument("--tutti", default=str(Path(__file__).parent.parent / "build/bin/tutti"), help="the command")
    parser.add_argument("--mpirun", default="mpirun.openmpi", help="Open MPI's launcher")
    options = parser.parse_args()
    if min(options.ranks) < 2 or options.launches < 1 or options.segment < 0:
        parser.error("--ranks is at least 2, --launches at least 1, and --segment at least 0")
    names = sorted({name for plan in PLANS for name in (plan.collective, plan.name)})
    if not set(options.only) <= set(names):
        parser.error(f"--only takes {', '.join(names)}")
    return options


def main() -> int:
    options = read_options()
    missed = False
    for ranks in options.ranks:
        plans = [plan for plan in PLANS
                 if (not options.only or plan.collective in options.only or plan.name in options.only)
                 and (plan.segmented or not options.segment) and (plan.name != "two_proc" or ranks == 2)]
        if not plans:
            sys.exit(f"plans.py: none of these plans applies at {ranks} ranks")
        try:
            table = measure(plans, ranks, options)
        except (OSError, subprocess.CalledProcessError) as failure:
            sys.exit(f"plans.py: {failure}")
        show(ranks, table)
        missed |= any(misses(size, ratio) for row in table.values() for size, ratio in row.items())
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
