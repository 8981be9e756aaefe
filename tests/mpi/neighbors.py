"""The neighbourhood collectives. Each function here is a test, as in scenarios.py."""
from rig import BLOCKING, NONBLOCKING, PERSISTENT

NAMES = tuple(f"neighbor_{name}"
              for name in ("allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw"))
CASES = ("truncation", "bad_arguments", "late_rank", "faces", "one_way")


def _run(rig, ranks, graphs, *cases, choice=None, **variables):
    """Gives the rows of the neighbourhood calls, of which every kind has been made in every form."""
    variables.update({f"TUTTI_{name.upper()}": choice for name in NAMES if choice})
    report = rig.run(ranks, "neighbors", len(rig.forms), graphs, *cases, **variables)
    report = report.where(collective=NAMES)
    for form in rig.forms:
        assert report.where(form=form).values("collective") == set(NAMES)
    return report


def halos_on_a_node(rig):
    _run(rig, 1, 6).took("node")
    _run(rig, 2, 20, *CASES).took("node")
    report = _run(rig, 6, 12, *CASES)
    report.took("node")
    for name in NAMES:
        for form in rig.forms[:2]:
            calls = report.where(collective=name, form=form)
            assert 0 < calls.fast_calls() < calls.calls(), (name, form)


def halos_between_nodes(rig):
    report = _run(rig, "2x3", 10, *CASES)
    report.took("p2p")
    assert report.values("algorithm") == {"node_combined"}


def halos_by_each_algorithm(rig):
    for ranks, choice in ((4, "shm_stream:fragment=300"), (4, "shm_single_copy:threshold=100"),
                          (4, "combined:fragment=100"),
                          ("2x2", "node_combined:fragment=2k,segment=5k")):
        report = _run(rig, ranks, 6, "truncation", "late_rank", choice=choice)
        assert report.values("algorithm") == {choice.partition(":")[0]}


def halos_without_a_pool(rig):
    for ranks, algorithm in ((3, "combined"), ("2x3", "node_combined")):
        assert _run(rig, ranks, 6, "truncation", TUTTI_POOL=0).values("algorithm") == {algorithm}


def halos_with_an_absent_rank(rig):
    rig.needs_hook()
    for ranks, path in ((3, "node"), ("2x2", "p2p")):
        report = rig.run(ranks, "neighbors", 3, 0, "absent_loner").where(collective=NAMES)
        report.where(form=(BLOCKING, NONBLOCKING)).took(path)
        report.where(form=PERSISTENT).took("host")


def halos_checked(rig):
    """--check compares the sizes at the two ends of each edge."""
    report = rig.run(4, "neighbors", 1, 0, "faces", TUTTI_CHECK=1, TUTTI_TIMEOUT=60)
    report.where(collective="neighbor_alltoallw", form=BLOCKING).took("node")
    job = rig.launch(2, "tutti", "run", "--check", rig.program("neighbors"), 1, 0, "truncation")
    assert job.returncode and "MPI_Neighbor_allgather call 1" in job.stdout
    assert "send other byte counts than their receivers expect" in job.stdout


def halos_from_fortran(rig):
    for binding in (90, 2008):
        program = rig.compile("mpifort", "halos.F90", f"-DBINDING={binding}",
                              "-fallow-argument-mismatch", "-w")
        report = rig.report_of(3, "tutti", "run", program).where(collective=NAMES)
        for form in rig.forms[:2]:
            report.where(form=form).took("node")
            assert report.where(form=form).values("collective") == set(NAMES)


def halos_at_length(rig):
    for ranks in (2, 3, 8, 12, "3x2", "2x4"):
        _run(rig, ranks, 150, *CASES).took("node", "p2p")
