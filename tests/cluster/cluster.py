"""Jobs on several hosts, with Tutti's own choice of algorithms. Each function is a test."""
import os
import re

from rig import BLOCKING, NONBLOCKING, PERSISTENT, skip

IN_TWO_LEVELS = {"barrier", "bcast", "reduce", "allreduce", "gather", "scatter", "allgather", "allgatherv",
                 "alltoall", "reduce_scatter", "reduce_scatter_block"}
# The choices then do not depend on this machine's processors.
USUAL_LINK = {"TUTTI_LINK": "tcp"}


def _by_node(report):
    return {row["collective"] for row in report.rows
            if row["path"] == "p2p" and row["algorithm"].startswith("node_")}


def _placed(rig, shape, nodes):
    report = rig.run(shape, "across", "show_hosts", "every_root", "each_byte_once",
                     counted_ranks=len(nodes), **USUAL_LINK)
    found = dict(re.findall(r"rank (\d+) is on node(\d)", report.output))
    assert "".join(found[str(rank)] for rank in range(len(nodes))) == nodes, found
    report.took("p2p")
    # On so few ranks, Open MPI lets the senders of a gather differ, so their blocks go directly.
    assert _by_node(report) == IN_TWO_LEVELS - ({"gather"} if rig.host == "openmpi" else set())


def uneven_nodes(rig):
    _placed(rig, "3x3,1,2", "111233")


def round_robin(rig):
    _placed(rig, "3x3,2,2r", "1231231")


def many_communicators(rig):
    for shape, path in ((2, "node"), ("2x2,1", "p2p")):
        report = rig.run(shape, "across", "many_communicators", counted_ranks=2 + (path == "p2p"),
                         **USUAL_LINK)
        report.took(path)
        assert report.calls() >= 2 * 2 * 1500
    assert _by_node(report) == {"allreduce", "bcast"}


def requests_never_block(rig):
    rig.needs_hook()
    report = rig.run("2x2", "across", "started_in_turn", "side_by_side", **USUAL_LINK)
    assert _by_node(report.where(form=NONBLOCKING)) == {"barrier", "allreduce", "bcast"}
    assert _by_node(report.where(form=PERSISTENT)) == {"allreduce"}


def changing_pattern(rig):
    """The first call goes directly, one more in cells finds the change, and a later one looks again."""
    report = rig.run("3x3", "across", "changing_pattern", **USUAL_LINK)
    assert report.where(algorithm="node_bruck").calls() == 9 * 21
    assert report.where(algorithm="linear").calls() == 9 * 19


def long_uneven_blocks(rig):
    """On a slow link they go by their labels, in segments, though some places have room to spare."""
    report = rig.run("2x2", "across", "long_uneven_blocks", **USUAL_LINK)
    if rig.is_intel:
        skip("on Intel MPI, blocks go whole")
    assert report.where(algorithm="linear").calls() == 4
    assert _by_node(report) == {"alltoallw"}


def announced_from_the_cache(rig):
    report = rig.run("3x2", "across", "senders_change_their_minds", **USUAL_LINK)
    for collective in ("bcast", "scatter"):
        calls = report.where(collective=collective)
        assert _by_node(calls)
        assert calls.fast_calls() > calls.calls() / 2


def trials(rig):
    """Calls that only move data meet challengers. Sums do not, nor does a forced choice."""
    report = rig.run("3x2,2,1", "across", "tried_and_tested", counted_ranks=5, **USUAL_LINK)
    for collective in ("allgather", "bcast", "barrier"):
        assert len(report.where(collective=collective).values("algorithm")) > 1, collective
    sums = report.where(collective="allreduce")
    assert len(sums.values("algorithm")) == 1
    assert _by_node(sums) and sums.fast_calls() > 0.9 * sums.calls()
    report = rig.run("3x1", "across", "tried_and_tested", TUTTI_BARRIER="tree", **USUAL_LINK)
    assert report.where(collective="barrier").values("algorithm") == {"tree"}


def far_ahead(rig):
    if rig.is_intel:
        skip("between nodes, Intel MPI itself stops a sender that is so far ahead")
    rig.run("2x1", "across", "far_ahead").took("p2p")


def absent_root(rig):
    rig.run("2x1", "across", "absent_root", TUTTI_BCAST="linear").took("p2p")


def naps(rig):
    one_core = str(min(os.sched_getaffinity(0)))
    report = rig.run("2x2", "across", "naps", TUTTI_ALLREDUCE="node_tree", around=("taskset", "-c", one_core))
    assert _by_node(report) == {"allreduce"}


def link_figures(rig):
    """On a link where only the number of hops counts, no broadcast is worth a pipeline."""
    slow_to_start = "tcp:latency=1s,bandwidth=1000Gbit,eager=1G"
    rules = rig.scratch / "link.rules"
    rules.write_text(f"tutti-rules 1\nlink {slow_to_start}\n")

    def broadcasts(**variables):
        report = rig.run("3x1", "random", "--intra", "--count=30", "--collective=bcast",
                         "--bytes=2M", "--form=blocking", **variables)
        return report.where(collective="bcast", path="p2p").values("algorithm")

    assert broadcasts(TUTTI_LINK="tcp") & {"pipeline", "double_tree", "circulant"}
    assert broadcasts(TUTTI_LINK=slow_to_start) == broadcasts(TUTTI_RULES=rules) == {"linear"}
    said = rig.launch("2x1", "tutti", "explain", "bcast", "--ranks=2", "--nodes=2").stdout
    assert "bandwidth=10Gbit" in said and "as Linux tells it" in said


def random_calls_on_many_shapes(rig):
    for shape, ranks in (("4x2r", 8), ("3x5,1,3", 9), ("2x10r", 20), ("7x2", 14)):
        for link in ("tcp", "fabric"):
            report = rig.random(shape, 800, "--intra", "--bytes=1M", f"--seed={ranks}",
                                "--room=network", counted_ranks=ranks, TUTTI_LINK=link)
            assert _by_node(report.where(form=BLOCKING)) >= IN_TWO_LEVELS - {"alltoall"}
