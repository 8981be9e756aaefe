"""Jobs under rules, Open MPI's settings, --report, --check, --timeout and --reproducible.

Each function here is a test, which CMakeLists.txt registers.
"""
import json
import re
import signal
import subprocess
from pathlib import Path

from pytest import skip
from rig import BLOCKING

SAMPLES = Path(__file__).parent / "samples"


def _act(rig, *names, options=()):
    return "tutti", "run", *options, rig.program("acts"), *names


def _ways(report, collective):
    """The bytes that went by each algorithm, or else by each path."""
    return {row.get("algorithm", row["path"]): row["bytes"]
            for row in report.where(collective=collective).rows}


# Steering


def rules(rig):
    option = f"--rules={SAMPLES}/format-1.rules"
    report = rig.report_of(4, *_act(rig, "sizes", options=[option]))
    assert _ways(report, "bcast") == {"binomial": 4 * 3 * 4, "chain": 4 * 3 * 4096}
    assert set(_ways(report, "allgather")) == {"recursive_doubling"}
    report.where(collective="gather").took("node")

    # Only the first rank has the file, as on nodes that share no disk.
    (rig.scratch / "0").write_text((SAMPLES / "format-1.rules").read_text())
    own_file = f'TUTTI_RULES={rig.scratch}/$PMIX_RANK$PMI_RANK exec "$@"'
    report = rig.report_of(3, "sh", "-c", own_file, "sh", *_act(rig, "sizes"), TUTTI_BCAST="linear")
    assert (set(_ways(report, "bcast")), set(_ways(report, "allgather"))) == ({"linear"}, {"ring"})

    faulty = rig.scratch / "faulty.rules"
    faulty.write_text("tutti-rules 1\nbcast bytes<1q chain\n")
    assert rig.refusal(3, *_act(rig, "sizes"), TUTTI_RULES=faulty) == (
        f"tutti: {faulty}:2: bytes must be a size such as 64k, not '1q'")


def hints(rig):
    report = rig.report_of(3, *_act(rig, "hints"), TUTTI_BCAST="linear")
    assert _ways(report, "bcast") == {"chain": 3 * 4 * 4, "host": 3 * 3 * 4, "linear": 3 * 2 * 4}
    assert report.output.count("tutti: info key tutti_bcast=chian: bcast has no algorithm") == 1
    assert report.output.count("tutti: the tutti_ info keys must be the same on all ranks") == 1


def open_mpi_settings(rig):
    if rig.host != "openmpi":
        skip("these are Open MPI's")
    # As Open MPI does, Tutti finds them in its parameter files too.
    (rig.scratch / "parameters").write_text(
        "coll_tuned_allgather_algorithm = neighbor\ncoll_portals4_use_binomial_gather_algorithm=1\n")
    given = dict(OMPI_MCA_mca_base_param_files=rig.scratch / "parameters",
                 OMPI_MCA_coll_tuned_use_dynamic_rules=1)
    file = "OMPI_MCA_coll_tuned_dynamic_rules_filename"
    report = rig.report_of(4, *_act(rig, "sizes"), **given, **{file: SAMPLES / "open-mpi.json"})
    assert _ways(report, "bcast") == {"binary": 4 * 3 * 4, "chain": 4 * 3 * 4096}
    assert set(_ways(report, "gather")) == {"binomial"}
    report.where(collective="allgather").took("host")

    report = rig.report_of(4, *_act(rig, "sizes"), **given, **{file: SAMPLES / "format-1.rules"},
                           OMPI_MCA_coll_tuned_bcast_algorithm=7, TUTTI_ALLGATHER="ring")
    assert (set(_ways(report, "bcast")), set(_ways(report, "allgather"))) == ({"knomial"}, {"ring"})
    assert re.search(r"format-1.rules:1: .*; going on without this file", report.output)

    rig.report_of(2, *_act(rig, "sizes"), **given, TUTTI_FOLLOW_HOST="off").took("node")


def tune(rig):
    file = rig.scratch / "tuned.rules"
    grid = "-c", "bcast,gatherv", "-s", "8,8k"
    job = rig.launch(3, "tutti", "tune", *grid, "-t", 2, "-o", file, "--progress")
    assert job.returncode == 0 and re.search(r"\[#*\.+\] \d/2 s bcast 8\b", job.stdout)
    assert re.match(r"tutti-rules 1\n# Made by .* 3 ranks on 1 node", file.read_text())
    rig.report_of(3, *_act(rig, "sizes"), TUTTI_RULES=file)

    old = "tutti-rules 1\nbcast pipeline:segment=8\n"
    file.write_text(old)
    job = rig.launch(2, "tutti", "tune", "-c", "bcast", "-s", "64k", "-t", 2, "--audit", file)
    assert job.returncode != 0 and re.search(r"bcast +64k .* MISS\n", job.stdout)

    command = [rig.build / "tests/launch", rig.host, "2", "tutti", "tune", "--progress", "-o", file]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=rig.environment) as running:
        while running.stderr.read(1) not in (b"[", b""):
            pass
        running.send_signal(signal.SIGTERM)
        running.communicate()
    assert running.returncode != 0 and file.read_text() == old
    assert list(rig.scratch.glob("tuned*")) == [file]

    assert "cannot write" in rig.refusal(2, "tutti", "tune", "-o", rig.scratch / "absent/file")


# The report


def _shape(value):
    """The keys of a JSON value, at every depth, each with its type."""
    if isinstance(value, list):
        return {entry for item in value for entry in _shape(item)}
    if isinstance(value, dict):
        return {(key, *entry) for key, item in value.items() for entry in _shape(item)}
    return {(type(value),)}


def lateness(rig):
    file = rig.scratch / "report.json"
    for ranks in 4, "2x2":
        job = rig.launch(ranks, *_act(rig, "late", "hints", options=[f"--report={file}"]),
                         TUTTI_SINGLE_COPY="on")
        assert job.returncode == 0
        report = json.loads(file.read_text())
        assert _shape(report) >= _shape(json.loads((SAMPLES / "report-1.json").read_text()))
        # Three ranks wait 0.1 s five times. On a busy machine they are late themselves.
        row, = (row for row in report["collectives"] if row["collective"] == "allreduce")
        assert row["waiting_seconds"] > 0.5 and row["moving_seconds"] > 0
        assert abs(row["waiting_seconds"] + row["moving_seconds"] - row["seconds"]) < 1e-6
    job = rig.launch(3, *_act(rig, "late", options=["--report"]))
    assert re.search(r"tutti: blocking calls spent [\d.]+ s waiting for late ranks", job.stdout)
    assert "tutti: rank 2 caused the most waiting" in job.stdout


# Mistakes


def _catches(rig, ranks, act, message):
    said = rig.refusal(ranks, *_act(rig, act, options=["--check"]))
    assert f"tutti: {message}" in said.splitlines()


def check(rig):
    _catches(rig, 4, "root",
             "MPI_Bcast call 12 on MPI_COMM_WORLD: rank 2 has root 1, the others root 0")
    _catches(rig, 3, "function", "MPI_Allreduce call 1 on MPI_COMM_WORLD: "
             "rank 2 calls MPI_Barrier, the others MPI_Allreduce")
    _catches(rig, 3, "operation",
             "MPI_Iallreduce call 1 on solver %s: rank 2 has MPI_MAX, the others MPI_SUM")
    _catches(rig, 3, "bytes",
             "MPI_Bcast call 1 on MPI_COMM_WORLD: rank 2 has 32 bytes, the others 16 bytes")


def more_mistakes(rig):
    for ranks in 3, 9, "3x2":
        _catches(rig, ranks, "pair", "MPI_Alltoallv call 1 on MPI_COMM_WORLD: "
                 "rank 2 sends 4 bytes more than rank 1 expects")
        _catches(rig, ranks, "skip", "MPI_Barrier call 1 on MPI_COMM_WORLD: "
                 "rank 2 calls MPI_Finalize, the others MPI_Barrier")


def _times_out(rig, ranks, act, message, **variables):
    said = rig.refusal(ranks, *_act(rig, act, options=["--timeout=1"]), **variables)
    assert re.search(f"tutti: {message}$", said, re.MULTILINE) and "ending the job" in said


ABSENT = (r"MPI_Allreduce call 1 on an unnamed communicator of 4 ranks has waited 1 s: "
          r"rank 1 \(world rank 2\) has not entered it")


def timeout(rig):
    _times_out(rig, 4, "absent", ABSENT)


def timeout_across_nodes(rig):
    _times_out(rig, "2x2", "absent", ABSENT)
    _times_out(rig, 4, "absent", ABSENT, TUTTI_ALLREDUCE="ring")
    _times_out(rig, "4x1", "absent", r".*: no word from rank 1 \(world rank 2\), probably busy.*")
    if rig.has_hook:
        _times_out(rig, 4, "absent", ABSENT, TUTTI_ALLREDUCE="host")
        _times_out(rig, 3, "never_started", "start 3 of a request from MPI_Barrier_init has waited "
                   "1 s: rank 2 has not entered it")
    job = rig.launch(3, *_act(rig, "slow", options=["--timeout=0.2,wait"]))
    assert job.returncode == 0 and job.stdout.count("rank 2 has not entered it") == 1


WATCHED = dict(TUTTI_CHECK=1, TUTTI_TIMEOUT=100, TUTTI_REPRODUCIBLE=1)


def right_programs_pass(rig):
    assert "tutti: " not in rig.random(4, 200, **WATCHED).output


def right_programs_pass_at_length(rig):
    for seed, ranks in enumerate((2, 9, "3x2")):
        assert "tutti: " not in rig.random(ranks, 1000, f"--seed={seed}", **WATCHED).output
    left_out = [] if rig.has_hook else ["-requests", "-comm_freed_early"]
    rig.run(4, "cases", "all", "--threads", *left_out, **WATCHED)


# Reproducible reductions

# By rank count. Every host and every release must give these.
DIGESTS = {2: "48c5896da8b126d0", 3: "41407b1877fac15a", 4: "94bfbf3d75340de3",
           6: "5dad4cf40e5bed81", 9: "992747277f5d106e", 12: "8e1c3c5bbe5eca0d"}
RULES = dict(TUTTI_ALLREDUCE="ring", TUTTI_REDUCE="binomial:on=device", TUTTI_SCAN="host",
             TUTTI_REDUCE_SCATTER="pairwise", TUTTI_DEVICE="none")


def _gives_the_digest(rig, ranks, **variables):
    nodes, _, each = str(ranks).partition("x")
    report = rig.report_of(ranks, "tutti", "run", "--reproducible", rig.program("bits"),
                           len(rig.forms), **variables)
    report.took("node", "p2p")
    assert f"digest {DIGESTS[int(nodes) * int(each or 1)]}\n" in report.output
    return report


def reproducible(rig):
    report = _gives_the_digest(rig, 4)
    sums = report.where(collective="allreduce", form=BLOCKING)
    assert sums.where(path="node").calls() > 3 * sums.where(path="p2p").calls()  # uncut vectors
    _gives_the_digest(rig, "2x2", **RULES)


def reproducible_at_length(rig):
    for ranks in 2, "2x1", 3, "3x1", 6, "2x3", "3x2", 9, "3x3", 12, "4x3":
        _gives_the_digest(rig, ranks)
    for ranks in 2, 3, 6, 9:
        _gives_the_digest(rig, ranks, TUTTI_POOL=0, **RULES)
        _gives_the_digest(rig, ranks, TUTTI_SINGLE_COPY="off")
    _gives_the_digest(rig, 6, HWLOC_SYNTHETIC="package:3 l3:1 core:2 pu:1")
    # Without the option, the program does see a difference.
    job = rig.launch(4, "tutti", "run", rig.program("bits"), TUTTI_ALLREDUCE="ring")
    assert job.returncode != 0 and "has other bits" in job.stdout
