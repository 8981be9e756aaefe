"""Jobs under --report, --compare and --trace. CMakeLists.txt registers each function here."""
import json
import re
import shutil
import subprocess
from pathlib import Path

from pytest import approx, skip
from rig import Report, output_of

HERE = Path(__file__).parent
SOLVER = 'a "solver" \\ %s??é'
HOSTS_TURN = "its turn in --compare"


def _play(rig, *names, options=()):
    return "tutti", "run", *options, rig.program("plays"), *names


def _json_of(rig, ranks, *command, fails=False, **variables):
    file = rig.scratch / "report.json"
    job = rig.launch(ranks, *command, TUTTI_REPORT=file, **variables)
    assert (job.returncode != 0) == fails
    return json.loads(file.read_text()), job.stdout


def _line_of(source, comment):
    lines = (HERE / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(comment))


def _bytes_by_collective(report):
    return {row["collective"]: row["bytes"] for row in report["collectives"]}


def causes(rig):
    report, _ = _json_of(rig, 2, *_play(rig, "causes", "unequal"))
    line, site = _line_of("plays.c", "/* slow */"), report["call_sites"][0]
    assert (site["collective"], site["function"], Path(site["file"]).name, site["line"], site["calls"],
            site["communicator"]) == ("allreduce", "causes", "plays.c", line, 2, SOLVER)
    assert (report["most_waited_for"]["rank"], report["most_often_late"]["rank"]) == (0, 1)
    assert 0.25 < report["collective_share"] < 1 and "partial" not in report
    sizes = {row["collective"]: (row["from_bytes"], row["mean_bytes"], row["below_bytes"], row["calls"])
             for row in report["sizes"]}
    assert (sizes["alltoall"], sizes["scatter"]) == ((512, 800, 1024, 40), (32, 40, 64, 2))

    on_host, _ = _json_of(rig, 2, *_play(rig, "causes", "unequal"), TUTTI_DISABLE=1)
    Report(on_host["collectives"]).took("host")
    assert _bytes_by_collective(on_host) == _bytes_by_collective(report) == dict(
        alltoall=64000, allreduce=48, gatherv=40, scatter=120, reduce_scatter=24, bcast=56)
    assert on_host["call_sites"][0]["communicator"] == SOLVER

    stripped = shutil.copy(rig.program("plays"), rig.scratch / "stripped")
    output_of("strip", stripped)
    said = rig.launch(2, "tutti", "run", "--report", stripped, "causes").stdout
    address = re.search(r"where\nMPI_Allreduce .* stripped\+(0x\w+), on a .solver", said)[1]
    assert f"plays.c:{line}" in output_of("addr2line", "-e", rig.program("plays"), address)
    assert "tutti: rank 0 caused the most waiting" in said and re.search(r"\n256 to <1k +40 ", said)


def dense_streams(rig):
    report, _ = _json_of(rig, 2, *_play(rig, "stream"))
    row, = report["collectives"]
    assert row["calls"] == 40000 and 0.175 < row["waiting_seconds"] < row["seconds"]
    assert report["most_waited_for"]["rank"] == 1 and report["most_waited_for"]["seconds"] > 0.175


def fortran_lines(rig):
    if rig.host == "abi":
        skip("the standard ABI has no Fortran bindings")
    program = rig.compile("mpifort", HERE / "lines.f90", "-g", "-O2")
    report, _ = _json_of(rig, 2, "tutti", "run", program)
    sites = [(Path(site["file"]).name, site["line"], site["calls"]) for site in report["call_sites"]]
    wanted = [("lines.f90", _line_of("lines.f90", f"! {name}"), 10) for name in ("slow", "quick", "quick again")]
    assert sites[0] == wanted[0] and set(sites) == set(wanted)
    assert report["call_sites"][0]["function"] == "add_up"


def early_ends(rig):
    file, trace = rig.scratch / "report.json", rig.scratch / "trace.json"
    for play, until, rank in ("aborts", "MPI_Abort", 1), ("terminated", "SIGTERM", 0):
        report, _ = _json_of(rig, 2, *_play(rig, "few", play), fails=True, TUTTI_TRACE=trace)
        assert report["partial"] == dict(until=until, rank=rank)
        assert (report["call_sites"][0]["function"], report["call_sites"][0]["calls"]) == ("add_up", 3)
        assert len(_slices(json.loads(trace.read_text()), rank, "moving")) == 3

    file.write_text("an earlier run's report " * 1000)
    report, _ = _json_of(rig, 2, *_play(rig, "idle", "killed"), fails=True)
    assert Report(report["collectives"]).calls() == 30 and report["partial"]["rank"] == 0

    job = rig.launch(2, *_play(rig, "few", options=[f"--report={rig.scratch}/job-%j-100%%.json"]),
                     PBS_JOBID="4711.head")
    assert job.returncode == 0 and (rig.scratch / "job-4711.head-100%.json").exists()


def _slices(trace, rank, category):
    return [event for event in trace["traceEvents"] if (event["pid"], event.get("cat")) == (rank, category)]


def _trace_of(rig, ranks, *command, **variables):
    file = rig.scratch / "trace.json"
    job = rig.launch(ranks, *command, TUTTI_TRACE=file, **variables)
    assert job.returncode == 0
    return json.loads(file.read_text()), job.stdout


def trace(rig):
    events, said = _trace_of(rig, 3, *_play(rig, "causes", "unequal"))
    assert "tutti: " not in said and events["otherData"] == dict(dropped_calls=0)
    for rank in range(3):
        moving, waiting = (_slices(events, rank, category) for category in ("moving", "waiting"))
        assert len(moving) == 24 and [event["ph"] for event in _slices(events, rank, "in flight")] == ["b", "e"]
        assert moving[20]["args"]["communicator"] == SOLVER and moving[20]["name"] == "MPI_Allreduce"
        waited = sum(event["dur"] for event in waiting if event["name"] == "MPI_Allreduce waiting")
        assert (waited > 200000) == (rank > 0)
        track = sorted((event["ts"], event["dur"]) for event in moving + waiting)
        assert all(at + length <= later + 1e-4 for (at, length), (later, _) in zip(track, track[1:]))
    assert "cannot write the trace" in rig.refusal(2, *_play(rig, options=["--trace=/absent/file"]))


def million_traced_calls(rig):
    events, said = _trace_of(rig, 2, *_play(rig, "million"))
    assert "100000 later ones were dropped" in said and events["otherData"]["dropped_calls"] == 100000
    assert len(_slices(events, 1, "moving")) == 1200000


def drift(rig):
    """Left alone, rank 1's clock would be 50 ms ahead by the end."""
    fast = f'[ "${{OMPI_COMM_WORLD_RANK-$PMI_RANK}}" = 0 ] || export LD_PRELOAD="$LD_PRELOAD:{rig.build}' \
           '/tests/report/libfast_clock.so"; exec "$@"'
    events, _ = _trace_of(rig, "2x1", "sh", "-c", fast, "sh", *_play(rig, "steady"))
    late, early = (_slices(events, rank, "moving")[-10:] for rank in (0, 1))
    apart = sorted(abs(ours["ts"] + ours["dur"] - theirs["ts"] - theirs["dur"]) for ours, theirs in zip(late, early))
    assert apart[5] < 20000


def compare(rig):
    report, said = _json_of(rig, 2, *_play(rig, "sums", "short_lived", "pitfalls", options=["--compare"]))
    rows = Report(report["collectives"])
    sums = rows.where(collective="allreduce")
    assert sums.where(path="node").calls() == sums.where(path="host", reason=HOSTS_TURN).calls() == 4096
    assert all(row["host_seconds"] > 0 for row in sums.where(path="node").rows)
    assert 40 < rows.where(collective="barrier", reason=HOSTS_TURN).calls() < 160
    assert rows.where(collective="bcast", reason=HOSTS_TURN).calls() == 40
    rows.where(collective="scan").took("node")

    cells = report["comparison"]
    assert [(cell["from_bytes"], cell["calls"]) for cell in cells if cell["collective"] == "allreduce"] == [
        (4, 4096), (4096, 4096)]
    gained = sum(cell["host_seconds"] - cell["tutti_seconds"] for cell in cells) / 2
    assert report["saved_seconds"] == approx(gained - report["set_up_seconds"], abs=1e-6)
    assert report["uncertainty_seconds"] > 0 and re.search(r"\nallreduce +4k to <16k +4096 ", said)


def compare_claims_nothing(rig):
    report, said = _json_of(rig, 2, *_play(rig, "sums", options=["--compare"]), TUTTI_ALLREDUCE="host")
    assert (report["verdict"], report["saved_seconds"], report["comparison"]) == ("nothing_compared", 0, [])
    assert "no call was compared" in said
    report, said = _json_of(rig, 2, *_play(rig, "few", options=["--compare"]))
    assert (report["verdict"], report["saved_seconds"]) == ("too_few_calls", 0) and "too few calls" in said
    report, _ = _json_of(rig, 2, *_play(rig, "sums", options=["--compare", "--reproducible"]))
    Report(report["collectives"]).took("node")


def compare_at_length(rig):
    for seed, ranks in enumerate((2, 5, "3x2")):
        report = rig.run(ranks, "random", "--count=2000", f"--seed={seed}", "--form=blocking", TUTTI_COMPARE=1)
        assert report.where(reason=HOSTS_TURN).calls() > report.calls() / 10


def reproducible_or_refused(rig):
    fixed = ["--reproducible"]
    rig.report_of(2, *_play(rig, "after_idup", options=fixed)).took("node")
    said = rig.refusal(2, *_play(rig, "request_after_idup", options=fixed))
    assert re.search("--reproducible cannot hold for MPI_Ireduce, .*: the communicator awaits", said)


def tune_like(rig):
    _json_of(rig, 2, *_play(rig, "few", "unequal"))
    file, like = rig.scratch / "rules", ("tutti", "tune", "--like", rig.scratch / "report.json", "-t", 2)
    job = rig.launch(2, *like, "-c", "allreduce,bcast", "-o", file)
    rules = [line for line in file.read_text().splitlines() if "ranks=2" in line]
    assert job.returncode == 0 and "measured 2 cells" in job.stdout
    assert ("found nothing to improve" in job.stdout) == (not rules)

    file.write_text("tutti-rules 1\nbcast form=nonblocking pipeline:segment=8\n")
    audit = rig.launch(2, *like, "-c", "allreduce,bcast", "--audit", file).stdout
    assert re.findall(r"^(\w+) +(\d+k?) ", audit, re.MULTILINE) == [("allreduce", "32k"), ("MPI_Ibcast", "32")]


def rough_edges(rig):
    def said(*words):
        done = subprocess.run([rig.tutti, *words], text=True, stderr=subprocess.PIPE, timeout=20)
        assert done.returncode != 0
        return done.stderr

    assert "write --report=out.json" in said("run", "--report", "out.json", "./app")
    assert "no report" in said("tune", "--like", HERE.parent / "steer/samples/bench-1.json")
    assert "no calls to tune" in said("tune", "--like", HERE.parent / "steer/samples/report-1.json", "-c", "scan")
    assert "leave out --sizes" in said("tune", "--like", "report.json", "-s", "8")


def doctor(rig):
    said = rig.launch(2, "tutti", "doctor", TUTTI_SINGLE_COPY="off").stdout
    assert re.findall(r"^(\S+(?: \S+)?)  ", said, re.MULTILINE) == [
        "host", "calls", "shared memory", "single copy", "topology", "network", "GPU"]
    assert "with 2 ranks on 1 node\n" in said and "8160k for each rank" in said
    assert re.search("copied twice on 2 ranks: TUTTI_SINGLE_COPY is off.\n  Set TUTTI_SINGLE_COPY=on", said)
    said = rig.launch(2, "tutti", "doctor", TUTTI_POOL=0).stdout
    assert "share no memory" in said and "Unset TUTTI_POOL" in said and len(said.splitlines()) <= 24
