"""The end-to-end tests. Each function here is one, which CMakeLists.txt registers for each host."""
import itertools
import re
import sys
from pathlib import Path

from pytest import skip
from rig import BLOCKING, FORMS, NONBLOCKING, PERSISTENT, Report, output_of

NODE_COLLECTIVES = ("barrier", "bcast", "reduce", "allreduce", "gather", "scatter", "allgather",
                    "alltoall")
REDUCTIONS = "reduce,allreduce,reduce_scatter,reduce_scatter_block,scan,exscan"
OFFLOADED = ("bcast", "reduce", "allreduce", "gather", "scatter")
WITH_ARRAYS = ("gatherv", "scatterv", "allgatherv", "alltoallv", "alltoallw", "reduce_scatter")
MOVING = ("bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv",
          "alltoall", "alltoallv", "alltoallw")
# The habits that show only in nonblocking and persistent calls.
NEED_HOOK = ("later_call_ends_first", "distinct_handles", "each_completion_tells", "interpreter_lock", "inits_do_not_wait",
             "no_operation_inside_start", "waits_in_window", "tests_a_window", "waits_in_fence",
             "waits_in_any_call", "polls_a_partition", "polls_statuses", "many_persistent", "staging_comes_back")
NOT_ON_THE_THREAD = "a user's operation must not run on the progress thread"
CLUSTER = "3x2"


def _covers_all(report, forms):
    for form in forms:
        assert len(report.where(form=form).values("collective")) == 17, f"a {form} call is missing"


def _ran_on_the_node(report):
    for collective in NODE_COLLECTIVES:
        calls = report.where(form=BLOCKING, collective=collective)
        if collective.endswith("reduce"):  # a plan serves elements too large for a message
            cut = calls.where(path="host")
            assert all("may cut" in reason for reason in cut.values("reason"))
            assert calls.where(path="node").calls() > 3 * calls.where(path="p2p").calls()
        else:
            calls.took("node")


# The kinds of fault that users have met


def _cases(rig, ranks, *names, **variables):
    hosts_own = [] if rig.has_hook else ["-requests", "-comm_freed_early"]
    report = rig.run(ranks, "cases", *names, *hosts_own, **variables)
    assert report.where(path=("node", "p2p", "device")).calls() > 0
    return report


def cases(rig):
    for ranks in (1, 2, 5):
        _cases(rig, ranks, "all", "-threads", "-errors",
               "-lifetimes").where(form=BLOCKING).took("node", "p2p")


def recycled_contexts(rig):
    """Each communicator makes one call, which is fast only if an earlier one has resolved it."""
    calls = rig.run(2, "cases", "copied_at_leisure").where(collective="reduce_scatter_block")
    calls.took("node")
    assert calls.fast_calls() > calls.calls() / 2


def reserved_contexts(rig):
    """Between nodes, 200 like communicators share their exchanges of endpoints."""
    counter = rig.compile("mpicc", "allgather_counter.c", "-shared", "-fPIC")
    report = rig.report_of("2x2", "env", f"LD_PRELOAD={rig.preloads()}:{counter}", rig.program("cases"), "like_children")
    report.where(collective="allreduce").took("p2p")
    assert 200 / 16 < max(map(int, re.findall(r"allgathers of the host's: (\d+)", report.output))) < 50


def shapes(rig):
    if rig.is_intel:
        skip("Intel MPI's packing is no reference: it gets distributed arrays of pairs wrong")
    rig.run(2, "shapes").where(collective="allgather").took("node")


def lifetimes(rig):
    _cases(rig, 3, "lifetimes", "-threads")
    _cases(rig, 6, "run_ahead_reduce")


def threads(rig):
    report = _cases(rig, 3, "--threads", "threads", "progress", "requests")
    report.where(form=BLOCKING, collective="allreduce").took("node")


def invalid_arguments(rig):
    assert _cases(rig, 3, "errors").where(form=BLOCKING, collective="alltoall", path="node").calls()


def cases_on_cluster(rig):
    hosts_own = ("-copied_at_leisure", "-inside_comm_free") if rig.is_intel else ()  # it times out alone
    report = _cases(rig, "2x2", "all", "-threads", "-errors", "-run_ahead_bcast",
                    "-run_ahead_reduce", "-comm_churn", "-like_children", *hosts_own)
    assert report.where(form=BLOCKING, path="p2p").calls() > 0


# What programs do that work on the host alone


def _habits(rig, ranks, *names, **variables):
    left_out = ["first_bcast_after_idup"]
    left_out += [] if rig.has_hook else NEED_HOOK
    if rig.is_intel:  # it serves requests with a user's operation, and runs that under its lock
        left_out += ["interpreter_lock", "no_operation_inside_start"]
    if rig.is_intel and "x" in str(ranks):  # it stops such senders itself
        left_out += ["senders_run_ahead"]
    # The host's own sockets cannot reach a guarded page.
    left_out += ["guarded_pages"] if "x" in str(ranks) else ["success_means_right_data"]
    report = rig.run(ranks, "cases", *names, *(f"-{name}" for name in left_out), **variables)
    served = report.where(form=rig.forms)
    if "--threads" in names and not rig.has_own_hook:
        served = Report(row for row in served.rows if row.get("reason") != NOT_ON_THE_THREAD)
    served.took("node", "p2p")
    return report


def _habits_on_node(rig, ranks, *left_out):
    report = _habits(rig, ranks, "liberties", "room", "waits", *left_out)
    _covers_all(report, rig.forms)
    report.where(form=rig.forms, collective=MOVING).took("node")


def habits(rig):
    _habits_on_node(rig, 2)
    _habits_on_node(rig, 3, "-megabytes_of_room")


def habits_of_five(rig):
    _habits_on_node(rig, 5)


def habits_of_ten(rig):
    """Past eight ranks, a node's calls may go through leaders."""
    _habits(rig, 10, "spare_room", "senders_differ", "too_little_room", "senders_run_ahead",
            "allgather_from_first_slot", "structures_reduced_as_bytes").where(
                collective=MOVING, form=rig.forms).took("node")


def _habits_on_cluster(rig, shape, *left_out):
    report = _habits(rig, shape, "liberties", "room", "waits", *left_out)
    _covers_all(report.where(path="p2p"), rig.forms)


def habits_on_two_nodes(rig):
    _habits_on_cluster(rig, "2x2", "-megabytes_of_room")
    _habits(rig, "3x1", "senders_differ")  # one rank's blocks fill its places, and others' do not


def habits_on_five_nodes(rig):
    _habits_on_cluster(rig, "5x1", "-megabytes_of_room")


def habits_at_length(rig):
    for shape in ("2x2", "3x1", "5x1"):
        _habits(rig, shape, "room")
    for ranks in (5, "5x1"):
        _habits(rig, ranks, "--threads", "callbacks")
    for ranks in (3, 5, "2x2", "5x1"):
        _habits(rig, ranks, "footprint")


def callbacks(rig):
    for ranks in (2, 3, "2x2"):
        _habits(rig, ranks, "--threads", "callbacks")
    _habits(rig, 9, "--threads", "threads_keep_their_buffers")


def footprint(rig):
    _habits(rig, 2, "footprint")
    _habits(rig, 5, "many_persistent")


def bcast_after_idup(rig):
    for ranks, count, path in ((3, 3, "node"), ("2x2", 4, "p2p")):
        report = rig.run(ranks, "cases", "first_bcast_after_idup",
                         OMPI_MCA_coll="^han")  # han's own first call waits
        report.where(collective="barrier").took(path)
        bcasts = report.where(collective="bcast")
        assert [bcasts.where(path=p).calls() for p in ("host", path)] == [count, 2 * count]


def calls_that_differ(rig):
    for ranks, case, *words in ((2, "extra_bcast", "bcast", "allreduce"),
                                (5, "extra_bcast", "bcast", "allreduce"),
                                (3, "different_collectives", "allgather", "alltoall"),
                                (3, "different_roots", "gather"),
                                (3, "slightly_different_lengths", "allreduce"),
                                (2, "very_different_lengths", "allreduce")):
        job = rig.launch(ranks, "tutti", "run", rig.program("cases"), case)
        assert "got the error" in job.stdout and "FAILED" not in job.stdout
        assert any(all(word in line.lower() for word in words)
                   for line in re.findall("tutti: .*", job.stdout)), "no line names both calls"
    rig.run("5x1", "cases", "extra_bcast_goes_unseen").took("p2p")


# Random calls


def node(rig):
    for ranks, count, most in ((2, 1500, "1M"), (3, 200, "6M"), (9, 1000, "128k")):
        report = rig.random(ranks, count, "--intra", f"--bytes={most}", f"--seed={ranks}",
                            "--room=node", forms=[BLOCKING])
        _covers_all(report, [BLOCKING])
        _ran_on_the_node(report)


def every_operation(rig):
    report = rig.random(4, 1200, "--intra", "--every-operation", f"--collective={REDUCTIONS}",
                        "--bytes=2k")
    assert report.where(path="node").calls() > 0


def all_forms(rig):
    rig.needs_hook()
    for ranks, count, most in ((2, 1000, "2M"), (9, 1000, "64k")):
        report = rig.random(ranks, count, "--intra", f"--bytes={most}", f"--seed={ranks + 10}",
                            "--room=node")
        _covers_all(report, FORMS)
        report.took("node", "p2p")


def between_groups(rig):
    for ranks, count, most in ((3, 400, "2M"), (8, 600, "32k")):
        rig.random(ranks, count, "--inter", f"--bytes={most}", f"--seed={ranks}").took("p2p")


def many_ranks(rig):
    rig.random(18, 400, "--bytes=64k", "--room=node")


def synthetic_topologies(rig):
    for ranks, topology in ((12, "package:2 l3:3 core:2 pu:1"),
                            (19, "package:2 l3:2 core:16 pu:2")):
        _ran_on_the_node(rig.random(ranks, 250, "--intra", "--bytes=256k", f"--seed={ranks}",
                                    "--room=node", forms=[BLOCKING], HWLOC_SYNTHETIC=topology))


def cluster(rig):
    report = rig.random(CLUSTER, 600, "--bytes=1M", "--room=network")
    assert len(report.where(path="p2p").values("collective")) == 17


def large_counts(rig):
    if int(rig.macros["MPI_VERSION"]) < 4:
        skip("this MPI has no calls with large counts")
    _covers_all(rig.random(4, 600, "--large-count", "--bytes=16k", "--room=node"), rig.forms)


# Every algorithm of the catalogue


def _force_each(rig, ranks, count, most, values, on="p2p", inter=False):
    """Each job forces one algorithm of every collective that has one left. Those that need a
    topology are in neighbors.py."""
    queues = {}
    for entry in rig.catalogue():
        fits = entry["on_device"] if on == "device" else entry["in_shared_memory"] == (on == "node")
        if fits and entry["between_groups"] == inter and "neighbor" not in entry["collective"]:
            queues.setdefault(entry["collective"], []).append(entry)
    for seed, entries in enumerate(itertools.zip_longest(*queues.values())):
        entries = [entry for entry in entries if entry]
        settings = {}
        for entry in entries:
            given = [f"{key}={value}" for key, value in values.items()
                     if key in entry["parameters"]]
            given += [] if on == "node" else [f"on={on}"]
            settings["TUTTI_" + entry["collective"].upper()] = f"{entry['name']}:{','.join(given)}".rstrip(":")
        report = rig.random(ranks, count * len(entries), "--inter" if inter else "--intra",
                            f"--bytes={most}", f"--seed={seed + 100}",
                            "--collective=" + ",".join(entry["collective"] for entry in entries),
                            **settings)
        for entry in entries:
            ran = report.where(collective=entry["collective"], path=on).values("algorithm")
            assert entry["name"] in {str(name).partition(":")[0]
                                     for name in ran}, f"{entry} never ran"


def algorithms_in_tiny_segments(rig):
    _force_each(rig, 9, 40, "1k", dict(segment=5, radix=3, fanout=2, window=2))
    _force_each(rig, 5, 20, "1k", dict(segment=5), inter=True)


def algorithms(rig):
    _force_each(rig, 6, 30, "512k", {})


def algorithms_in_shared_memory(rig):
    _force_each(rig, 3, 40, "1M", {}, on="node")
    _force_each(rig, 10, 25, "16k", dict(fragment=300, threshold=100), on="node")


def fast_path(rig):
    """A call runs from the cache once it has been resolved, or on a network, planned twice. The
    options that watch calls leave it on that path."""
    even = ("bcast", "reduce", "allreduce", "gather", "scatter", "allgather", "alltoall",
            "reduce_scatter_block", "scan", "exscan")
    for watch in ({}, dict(TUTTI_CHECK=1, TUTTI_TIMEOUT=60)):
        for pool, path, least in (("8M", "node", 18), (0, "p2p", 8)):
            report = rig.run(2, "cases", "same_calls_again", TUTTI_POOL=pool, **watch)
            report.took(path)
            for collective in (*even, "barrier"):
                assert report.where(collective=collective).fast_calls() >= 2 * least, collective
            for collective in ("gatherv", "scatterv", "allgatherv", "alltoallv"):
                assert report.where(collective=collective).fast_calls() == (2 * 10 if pool else 0)


def fast_path_between_nodes(rig):
    """Away from its root, a v form has one size, and so runs from the cache too."""
    report = rig.run("2x1", "cases", "same_calls_again")
    for collective in ("gatherv", "scatterv"):
        calls = report.where(collective=collective)
        calls.took("p2p")
        assert calls.calls() / 4 < calls.fast_calls() < calls.calls() / 2


def local_calls(rig):
    """Calls on one rank, and those without data, are fast from the first on."""
    alone = rig.run(1, "cases", "same_calls_again")
    assert alone.fast_calls() >= alone.calls() - len(alone.values("collective"))
    empty = rig.run(2, "cases", "nothing_to_move").where(form=rig.forms[:2])
    assert empty.fast_calls() > empty.calls() / 2


def repeated_calls(rig):
    """With so few sizes most calls come again, and are played from scripts."""
    for ranks, variant in ((2, []), (4, ["--tame"])):
        rig.random(ranks, 6000, "--intra", "--bytes=16", *variant, forms=[BLOCKING], TUTTI_POOL=0).took("p2p")


def algorithms_on_cluster(rig):
    _force_each(rig, CLUSTER, 25, "128k", dict(segment=10001))


def algorithms_on_device(rig):
    _force_each(rig, 6, 40, "2k", dict(fragment=24, radix=3), on="device")


# Nonblocking and persistent calls


def sleeping_rank(rig):
    rig.needs_hook()
    for ranks in (2, 4):
        report = rig.run(ranks, "cases", "sleeping")
        report.where(form=NONBLOCKING).took("node")
        assert report.where(form=NONBLOCKING).values("collective") >= set(OFFLOADED)


def requests_stay_on_node(rig):
    """With no user's operation, and no large element."""
    rig.needs_hook()
    report = rig.random(3, 400, "--intra", "--tame", "--bytes=2M", "--collective=" + ",".join(MOVING),
                        forms=[NONBLOCKING, PERSISTENT])
    report.took("node")
    report = rig.random(3, 300, "--intra", "--every-operation", "--bytes=1M",
                        f"--collective={REDUCTIONS}", forms=[NONBLOCKING, PERSISTENT])
    report.took("node")


def no_device(rig):
    rig.needs_hook()
    rig.random(5, 500, "--intra", forms=[NONBLOCKING, PERSISTENT], TUTTI_DEVICE="none").took("node",
                                                                                             "p2p")


def waits_in_any_call(rig):
    """With threads, a host that has no hook of its own gets a progress thread."""
    rig.needs_hook()
    for ranks, *threads in ((2,), ("2x1",), (2, "--threads"), ("2x1", "--threads")):
        report = _habits(rig, ranks, *threads, "waits_in_any_call")
        report.where(form=(NONBLOCKING, PERSISTENT), collective="alltoallv").took(
            "node" if ranks == 2 else "p2p")
        scans = report.where(form=NONBLOCKING, collective="scan")
        assert (scans.values("path") == {"host"}) == (bool(threads) and not rig.has_own_hook)


def no_progress_hook(rig):
    """Under another name, the host's library is not one whose waits Tutti knows."""
    if rig.has_own_hook:
        skip("this MPI has a progress hook of its own")
    alias = rig.scratch / "libunknown.so"
    alias.symlink_to(re.findall(r"libmpi\S* => (\S+)", output_of("ldd", rig.program("random")))[0])
    report = rig.report_of(3, "env", f"LD_PRELOAD={rig.preloads()}:{alias}", rig.program("random"), "--tame",
                           "--intra", "--count=100", "--collective=bcast,allreduce,alltoall")
    for form in (NONBLOCKING, PERSISTENT):
        report.where(form=form).took("host")
        assert all(report.where(form=form).values("reason"))
    report.where(form=BLOCKING).took("node")


# Ways into the library


def fortran(rig):
    for binding in (77, 90) if rig.is_intel else (77, 90, 2008):  # it has MPICH's modules
        program = rig.compile("mpifort", "bindings.F90", f"-DBINDING={binding}",
                              "-fallow-argument-mismatch", "-ffree-line-length-none", "-w")
        report = rig.report_of(3, "tutti", "run", program)
        _ran_on_the_node(report)
        assert report.where(form=BLOCKING, collective="allreduce").calls() == 3 * 5
        served = ("node",) if rig.has_hook else ("host",)
        report.where(form=NONBLOCKING, collective="allreduce").took(*served)
        with_arrays = report.where(form=NONBLOCKING, collective=WITH_ARRAYS)
        with_arrays.took(*served)
        assert with_arrays.calls() == 3 * 6 * 20


def fortran_loaded_late(rig):
    if rig.host != "openmpi":
        skip("only Open MPI's Fortran bindings write into requests")
    report = rig.report_of(2, "tutti", "run", rig.compile("mpicc", "late_fortran.c"))
    report.took("node")
    assert report.where(form=NONBLOCKING).values("collective") == set(WITH_ARRAYS)
    assert report.where(form=NONBLOCKING).calls() == 2 * 6 * 20


def mpi4py(rig):
    code = "import importlib.util as u; s = u.find_spec('mpi4py') and u.find_spec('mpi4py.MPI'); print(s.origin if s else '')"
    module = output_of(sys.executable, "-c", code).strip()

    def mpi_of(file):
        return {Path(path).resolve() for path in re.findall(r"libmpi(?:ch)?\.so\S* => (\S+)",
                                                            output_of("ldd", file))}

    if not module or mpi_of(module) != mpi_of(rig.core):
        skip("mpi4py is not built for this MPI")
    report = rig.report_of(3, "tutti", "run", sys.executable,
                           Path(__file__).parent / "programs/arrays_and_objects.py")
    report.where(collective=("allreduce", "alltoall", "allgather")).took("node")
    report.took("node", "p2p", "device")


def heap(rig):
    rig.run(3, "heap", "shared", TUTTI_HEAP="3M").where(collective="allreduce").took("node")
    rig.run(2, "heap", "private")
    rig.run(2, "heap", "private", TUTTI_HEAP="3M", TUTTI_POOL=0)


def zero_copy(rig):
    if "libasan" in rig.preloads():
        skip("the sanitizer serves malloc")
    for mode in ("malloc", "forked"):
        rig.report_of(2, "tutti", "run", "--zero-copy", rig.program("heap"), mode).took("node")
    for form in (BLOCKING, NONBLOCKING) if rig.host == "openmpi" else (BLOCKING,):
        report = rig.report_of(3, "tutti", "bench", "--alloc-mem", "-c", REDUCTIONS, "-s", "96k", "-t", 5,
                               "--form", form, TUTTI_HEAP="16M")
        assert len(report.where(form=form, algorithm="shm_zero_copy").values("collective")) == 6


def exported_symbols(rig):
    names = {line.split()[-1] for line in output_of("nm", "-D", "--defined-only",
                                                    rig.library).splitlines()}
    assert {"MPI_Bcast", "PMPI_Bcast", "MPI_Iallreduce"} <= names
    strays = [name for name in names if not re.match("P?MPIX?_", name, re.IGNORECASE)]
    assert not strays, strays


# Settings


def handed_to_host(rig):
    report = rig.run(3, "random", "--tame", "--intra", "--count=100", "--collective=bcast,gather",
                     "--form=blocking,nonblocking", TUTTI_BCAST="host")
    report.where(collective="bcast").took("host")
    assert all(report.where(collective="bcast").values("reason"))
    report.where(collective="gather", form=BLOCKING).took("node")


def forced_algorithm_gives_way(rig):
    report = rig.random(3, 100, "--intra", "--collective=alltoall", TUTTI_ALLTOALL="two_proc")
    assert any(report.where(collective="alltoall").values("reason")), "the report does not say so"


def mistyped_settings(rig):
    hello = ("tutti", "run", rig.program("hello"))
    said = rig.refusal(2, *hello, TUTTI_BCAST="binomal")
    choices = [entry["name"] for entry in rig.catalogue() if entry["collective"] == "bcast"
               and not entry["between_groups"]]
    assert all(word in said for word in ["TUTTI_BCAST", "binomal"] + choices)
    said = rig.refusal(2, *hello, TUTTI_BCAST="chain:fanuot=2")
    assert "fanuot" in said and "fanout" in said
    assert "segment" in rig.refusal(2, *hello, TUTTI_REDUCE="binary:segment=lots")
    said = rig.refusal(2, *hello, TUTTI_DEVICE="shn")
    assert "TUTTI_DEVICE" in said and "shm" in said


def settings_that_differ(rig):
    script = 'test "${OMPI_COMM_WORLD_RANK-$PMI_RANK}" = 1 && export "$1"; exec tutti run "$2"'
    for setting in ("TUTTI_ALLREDUCE=ring", "TUTTI_ALLREDUCE=host", "TUTTI_ALLREDUCE=rnig"):
        assert "TUTTI_ALLREDUCE" in rig.refusal(3, "sh", "-c", script, "sh", setting,
                                                rig.program("hello"))


# Slow


def past_2gib(rig):
    rig.run(2, "cases", "large", "-bcast_5gib_in_bounded_memory").took("node", "p2p")


def past_2gib_in_plans(rig):
    names = ("huge_bcast", "huge_gather", "huge_alltoall", "huge_gather_between_groups")
    forced = dict(TUTTI_BCAST="binomial", TUTTI_GATHER="binomial", TUTTI_ALLTOALL="pairwise")
    report = rig.run(3, "cases", *names, **forced)
    report.where(collective=("bcast", "gather")).took("p2p")
    report.where(collective="alltoall", reason=None).took("p2p")  # in place, pairwise gives way


def bcast_5gib(rig):
    report = rig.run(2, "cases", "bcast_5gib_in_bounded_memory", TUTTI_BCAST="pipeline:segment=64k")
    report.where(collective="bcast").took("p2p")
