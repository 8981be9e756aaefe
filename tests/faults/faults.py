"""Jobs in bad circumstances. Each test states the one outcome that its job must have.

Each function here is a test, which CMakeLists.txt registers. docs/faults.md says what happens.
"""
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest import skip
from rig import BLOCKING, FORMS, NONBLOCKING, PERSISTENT, output_of

WITH_OWN_DEV = Path(__file__).parent / "with_own_dev"
# The hosts must do without single copy and System V memory where Tutti must.
HOST_MAKES_DO = dict(OMPI_MCA_btl_vader_single_copy_mechanism="none", OMPI_MCA_smsc="^cma",
                     UCX_TLS="self,posix", UCX_POSIX_USE_PROC_LINK="n", MPIR_CVAR_CH4_CMA_ENABLE=0,
                     TUTTI_SINGLE_COPY="on")
OVER_LOOPBACK = dict(OMPI_MCA_btl="self,tcp", OMPI_MCA_btl_tcp_if_include="lo", UCX_TLS="self,tcp",
                     UCX_NET_DEVICES="lo", MPIR_CVAR_CH4_CMA_ENABLE=0, TUTTI_SINGLE_COPY="on")


def _on_rank(rank, *wrapper):
    """Words to put before a command, so that one rank runs it through the wrapper."""
    return ("sh", "-c", f'[ "${{OMPI_COMM_WORLD_RANK-$PMI_RANK}}" = {rank} ] || shift {len(wrapper)};'
            ' exec "$@"', "on_rank", *wrapper)


def _namespaces(*kinds):
    """Words that run a command as root of these new namespaces."""
    words = ("unshare", *(["--map-root-user"] if os.geteuid() else []), *kinds)
    if subprocess.run([*words, "true"]).returncode:
        skip("namespaces are not allowed here")
    return words


def _with_sysctl(name, value):
    words = (*_namespaces("--ipc"), "sh", "-c",
             f'echo {value} >/proc/sys/kernel/{name} && exec "$@"', "limited")
    if subprocess.run([*words, "true"]).returncode:
        skip("an IPC namespace's limits cannot be set here")
    return words


def _own_dev(rig, setup):
    (rig.scratch / "dev").mkdir(exist_ok=True)
    return WITH_OWN_DEV, rig.scratch / "dev", setup


def _mishap(rig, *arguments):
    return "tutti", "run", rig.program("mishaps"), *arguments


def _random(rig, count=100, most="2M"):
    return ("tutti", "run", rig.program("random"), "--intra", f"--count={count}", f"--bytes={most}",
            "--form=" + ",".join(rig.forms))


def _on_node(report):
    report.where(form=BLOCKING, collective=("bcast", "allgather")).took("node")


def _stand_in(rig, name):
    return rig.program(f"lib{name}.so")


def _forbid(rig):
    return rig.build / "tests/faults/without_single_copy"


# What a container or a site takes away


def single_copy_forbidden(rig):
    _on_node(rig.report_of(4, _forbid(rig), *_random(rig, 200), **HOST_MAKES_DO))
    _on_node(rig.report_of(3, *_on_rank(1, _forbid(rig)), *_random(rig), **HOST_MAKES_DO))


def sleeping_without_single_copy(rig):
    rig.needs_hook()
    report = rig.report_of(4, _forbid(rig), "tutti", "run", rig.program("cases"), "sleeping",
                           **HOST_MAKES_DO)
    report.where(form=NONBLOCKING).took("node")


def single_copy_forbidden_midway(rig):
    for first in range(5):
        report = rig.report_of(2 + first // 3, *_mishap(rig, "forbids_single_copy_midway", first),
                               **HOST_MAKES_DO)
        report.where(form=rig.forms).took("node")


def single_copy_forbidden_to_device(rig):
    rig.needs_hook()
    for first in (3, 4):
        report = rig.report_of(3, *_mishap(rig, "forbids_single_copy_midway", first),
                               TUTTI_ALLREDUCE="tree:on=device", TUTTI_GATHER="linear:on=device",
                               **HOST_MAKES_DO)
        assert report.where(path="device").values("collective") == {"allreduce", "gather"}


def _with_dev_shm(rig, setup):
    """The hosts keep their own memory elsewhere, but for a page or two of MPICH's."""
    how = dict(OMPI_MCA_btl_vader_backing_directory=rig.scratch, UCX_TLS="self,sysv",
               around=(*_namespaces(), *_own_dev(rig, setup)))
    if rig.host != "openmpi" and rig.launch(2, rig.program("mishaps"), "tours", **how).returncode:
        skip("this MPI alone dies of such a /dev/shm")
    _on_node(rig.report_of(2, *_mishap(rig, "tours"), **how))


def dev_shm_tiny(rig):
    _with_dev_shm(rig, "mkdir shm; mount -t tmpfs -o size=1M none shm")


def dev_shm_full(rig):
    _with_dev_shm(rig, "mkdir shm; mount -t tmpfs -o size=4k,nr_inodes=2 none shm;"
                       " head -c 4096 zero >shm/full")


def dev_shm_absent(rig):
    _with_dev_shm(rig, ":")


def pid_namespaces(rig):
    """Every rank is process 1, and with setarch has its buffers at the same addresses."""
    _on_node(rig.report_of(3, "unshare", "--pid", "--fork", "--kill-child", "setarch", "-R",
                           *_random(rig), around=_namespaces(), **OVER_LOOPBACK))


def ipc_namespaces(rig):
    for rank in (0, 2):
        rig.report_of(3, *_on_rank(rank, "unshare", "--ipc"), *_random(rig, 50),
                      around=_namespaces(), **OVER_LOOPBACK).took("p2p")


def no_room_for_the_pool(rig):
    for name, value in (("shmmax", 4096), ("shmall", 16), ("shmmni", 0)):
        report = rig.report_of(2, *_random(rig, 30), around=_with_sysctl(name, value),
                               **HOST_MAKES_DO)
        report.took("p2p")
        assert "System V" in report.output


def _unable_to_grow():
    """The kernel grants the first segment, and no other."""
    return dict(around=_with_sysctl("shmmni", 1), **HOST_MAKES_DO)


def pool_exhausted(rig):
    """A share of 560k is too small for so many communicators, or for long calls in flight."""
    limited = dict(TUTTI_POOL="560k", **_unable_to_grow())
    report = rig.report_of(3, *_mishap(rig, "uses_up_mailboxes"), **limited)
    report.where(form=rig.forms).took("node", "p2p")
    report.where(collective="barrier").took("node")
    rig.report_of(3, *_random(rig), **limited).took("node", "p2p")


def pool_exhausted_on_device(rig):
    """Only a call that is forced onto the device has no other way."""
    rig.needs_hook()
    job = rig.launch(3, *_mishap(rig, "uses_up_mailboxes"), TUTTI_POOL="560k",
                     TUTTI_ALLREDUCE="tree:on=device", **_unable_to_grow())
    assert job.returncode != 0 and re.search("NO_MEM|(?:allocate|of) memory", job.stdout)
    assert "is wrong" not in job.stdout and "timed out" not in job.stdout


def buffers_used_up(rig):
    rig.needs_hook()
    report = rig.report_of(2, *_mishap(rig, "uses_up_buffers"), TUTTI_POOL="2M",
                           **_unable_to_grow())
    report.took("node")
    assert report.where(collective="bcast").values("form") == set(FORMS)


def pool_grows(rig):
    report = rig.report_of(2, *_mishap(rig, "uses_up_buffers"), TUTTI_POOL="2M")
    report.where(collective="bcast", form=rig.forms).took("node")


# Failed allocations


def _fail_allocations(rig, ranks, rank, command, visits=1, persisting="", **variables):
    def launch(wish):
        preloads = f'LD_PRELOAD={_stand_in(rig, "scarcity")}:{rig.preloads()}'
        return rig.launch(ranks, *_on_rank(rank, "env", f"SCARCITY={wish}"), "env", preloads,
                          *command, **variables)

    sites = re.findall(r"scarcity: (\w+) (\d+)", launch("").stdout)
    wishes = [f"{site} {visit}{persisting}" for site, visit in sites if int(visit) <= visits]
    injected = survived = 0
    for wish in wishes:
        job = launch(wish)
        injected += "scarcity: " in job.stdout  # some sites depend on timing
        survived += job.returncode == 0
        where = output_of("addr2line", "-ipe", rig.core, wish.split()[0])
        said = re.findall(r"(?:tutti: |FAILED at rank).*", job.stdout)
        assert job.returncode == 0 or re.search("memory|NO_MEM", said[0] if said else ""), where
        assert not re.search("is wrong|Segmentation|Bus error|timed out|Sanitizer", job.stdout), where
    print(f"{injected} of {len(wishes)} failures were injected, and {survived} jobs went on")
    assert injected >= 20
    assert survived or persisting  # no job outlives the failure of all its later allocations


def _varied(rig):
    # A job may be left to the host, and Intel MPI gets persistent gathers wrong.
    forms = rig.forms[:2] if rig.is_intel else rig.forms
    return (rig.program("random"), "--count=60", "--bytes=400k", "--tame", "--form=" + ",".join(forms))


def failed_allocations(rig):
    _fail_allocations(rig, 2, 1, _varied(rig), TUTTI_REPORT=rig.scratch / "report.json")


def failed_allocations_at_length(rig):
    _fail_allocations(rig, 3, 0, _varied(rig), visits=4, TUTTI_POOL="600k")
    _fail_allocations(rig, 3, 2, _varied(rig), persisting=" on")
    _fail_allocations(rig, "2x2", 1, _varied(rig))
    _fail_allocations(rig, 10, 0, _varied(rig))


# Processes


def _ends_badly(rig, mishap):
    """Returns the status of a job that has its own System V memory and /dev/shm."""
    script = '"$@"; echo "status $?"; sleep 0.2; tail -n +2 /proc/sysvipc/shm | sed "s/^/left /"; ls /dev/shm'
    job = rig.launch(3, *_mishap(rig, mishap), **HOST_MAKES_DO, around=(
        *_namespaces("--ipc"), *_own_dev(rig, "mkdir shm"), "sh", "-c", script, "watched"))
    status, left = re.search(r"^status (\d+)\n(.*)", job.stdout, re.MULTILINE | re.DOTALL).groups()
    assert "FAILED" not in job.stdout and status != "124"
    assert all(re.match("vader_|sm_segment|ucx_|mpich_|Intel", line) for line in left.splitlines())
    return int(status)


def killed_rank(rig):
    assert _ends_badly(rig, "killed_in_a_collective") != 0


def abort(rig):
    assert _ends_badly(rig, "aborts") == 7


def fork(rig):
    report = rig.report_of(2, *_mishap(rig, "forks"))
    _on_node(report)
    assert report.where(collective="allgather").calls() == 2 * 2


def two_jobs_at_once(rig):
    with ThreadPoolExecutor() as pool:
        for report in pool.map(lambda seed: rig.report_of(2, *_random(rig, 300), f"--seed={seed}"),
                               (1, 2)):
            _on_node(report)


def sixty_four_ranks(rig):
    two_cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    _on_node(rig.report_of(64, *_mishap(rig, "tours"), around=("taskset", "-c", two_cores)))


# Other parts of MPI


def sessions(rig):
    rig.needs_hook()
    report = rig.run(3, "sessions", "alone")
    early_ranks = 2 if rig.host == "openmpi" else 1
    early = report.where(reason="the communicator does not stem from a session's that Tutti serves")
    assert early.calls() == 3 * early_ranks - 1  # one came before Tutti had started
    sums = report.where(collective="allreduce", path=("node", "p2p", "device"))
    # Without MPI_Init, Intel MPI's waits do not lead through Tutti.
    assert [sums.where(form=form).calls() for form in FORMS] == ([11, 0, 0] if rig.is_intel else [11, 11, 6])
    report.where(collective="scan").took("host" if rig.host == "openmpi" else "node")


def sessions_of_some_ranks(rig):
    if rig.host == "abi" or (rig.host == "mpich" and rig.has_own_hook):
        skip("this MPI hangs unless every rank makes a communicator")
    report = rig.run(3, "sessions", "some", counted_ranks=1)
    assert report.values("reason") == {"no session has made a communicator of the whole job"}


def sessions_in_threads(rig):
    rig.needs_hook()
    report = rig.run(2, "sessions", "threads")
    report.took("node")
    assert report.calls() == 2 * 2 * 202


def session_ends_early(rig):
    if rig.host != "openmpi":
        skip("this MPI's own sessions end together")
    done = rig.launch(2, "tutti", "run", rig.program("sessions"), "early", rig.scratch / "ended")
    assert done.returncode == 0


def _beside_init(rig, order):
    if not rig.has_own_hook:
        skip("this MPI cannot mix sessions with MPI_Init")
    return rig.report_of(2, "tutti", "run", rig.program("sessions"), order)


def session_beside_init(rig):
    for order in ("before", "after"):
        # MPICH 5 keeps Tutti going until the session ends, so it counts the later calls too.
        sums = _beside_init(rig, order).where(collective="allreduce")
        assert (sums.calls(), sums.where(path="node").calls()) == ((4, 4) if rig.host == "openmpi" else (8, 6))


def init_after_session(rig):
    rig.needs_hook()
    if rig.is_intel:
        skip("this MPI cannot call MPI_Init after a session")
    report = rig.run(2, "sessions", "init_later")
    report.took("node")
    assert report.calls() == 2 * 8


def session_after_the_last(rig):
    if not rig.has_own_hook:
        skip("this MPI cannot start twice")
    report = rig.run(2, "sessions", "twice")
    report.took("node")
    assert report.calls() == 2 * 2


def start_after_finalize(rig):
    assert "tutti: " not in _beside_init(rig, "outliving").output


def spawn(rig):
    program = rig.program("mishaps")
    if rig.launch(2, program, "spawns", program, "spawns", **OVER_LOOPBACK).returncode:
        skip("this MPI cannot spawn here")
    for children in ((program, "spawns"), (rig.tutti, "run", program, "spawns")):
        report = rig.report_of(2, *_mishap(rig, "spawns", *children), **OVER_LOOPBACK)
        gathers = report.where(collective="allgather")
        assert gathers.where(path="node").calls() == gathers.where(path="host").calls() == 2
        assert all("spawned" in why for why in gathers.where(path="host").values("reason"))


def mpi_io(rig):
    for component in ("ompio", "^ompio") if rig.host == "openmpi" else ("",):
        _on_node(rig.report_of(3, *_mishap(rig, "writes_a_file", rig.scratch / f"data{component}"),
                               OMPI_MCA_io=component))


def profiler(rig):
    profiler = _stand_in(rig, "profiler")
    for preloads in (rig.preloads(before=profiler), f"{rig.preloads()}:{profiler}"):
        report = rig.report_of(2, rig.program("mishaps"), "tours", LD_PRELOAD=preloads)
        _on_node(report)
        assert report.output.count("profiled 3\n") == 2


def start_inside_finalize(rig):
    rig.needs_hook()
    report = rig.report_of(3, *_mishap(rig, "starts_inside_finalize"))
    report.where(form=PERSISTENT).took("node")
    assert report.where(form=PERSISTENT).calls() == 3 * 8


def _gpu_calls(rig, ranks, driver, ints, rounds, linked=False, **variables):
    """Unless the program is linked to the driver, only a device file shows that there is a GPU."""
    driver = rig.build / f"tests/faults/lib{driver}.so.1"
    preloads = rig.preloads() + (f":{driver}" if linked else "")
    devices = "mkdir shm" + ("" if linked else "; touch nvidia0 kfd")
    return rig.report_of(ranks, "env", f"LD_PRELOAD={preloads}", rig.program("gpu_calls"), driver, ints,
                         rounds, **variables, around=(*_namespaces(), *_own_dev(rig, devices)))


def gpu_buffers(rig):
    """The host cannot reach these buffers."""
    _gpu_calls(rig, 3, "cuda", 500, 2, linked=True, MPICH_GPU_SUPPORT_ENABLED=1).took("node")
    _gpu_calls(rig, 2, "hsa-runtime64", 100000, 2).took("node")
    _gpu_calls(rig, 2, "ze_loader", 500, 1, linked=True).took("node")


def gpu_pipeline(rig):
    _gpu_calls(rig, 3, "cuda", 400001, 1).took("node")
    _gpu_calls(rig, 3, "cuda", 400001, 1, TUTTI_POOL=0).took("p2p")


def gpu_aware_host(rig):
    aware = dict(GPU_IS_REACHABLE=1, MPICH_GPU_SUPPORT_ENABLED=1)
    report = _gpu_calls(rig, 3, "cuda", 30000, 2, **aware)
    for collective in ("allreduce", "alltoall", "bcast", "gatherv"):
        calls = report.where(collective=collective, form=BLOCKING)
        assert 0 < calls.where(path="node").calls() < calls.where(path="host").calls()
    report.where(collective="allreduce", form=NONBLOCKING).took("node")
    report.where(collective="scatter").took("node")
    report = _gpu_calls(rig, 2, "cuda", 30000, 1, linked=True, **aware)
    report.where(collective="allgather", form=NONBLOCKING).took("host")
    _gpu_calls(rig, 2, "cuda", 30000, 1, linked=True, TUTTI_GPU_BUFFERS="off", **aware).took("node")


# Long runs


def million_calls(rig):
    report = rig.report_of(2, *_mishap(rig, "million_calls"))
    report.where(form=rig.forms).took("node")
    assert report.calls() >= 2 * 10**6


def million_calls_by_message(rig):
    rig.report_of(2, *_mishap(rig, "million_calls"), TUTTI_POOL=0).where(form=rig.forms).took("p2p")


def tags_used_up(rig):
    rig.needs_hook()
    report = rig.report_of(2, *_mishap(rig, "uses_up_tags"))
    report.took("node", "p2p")
    assert report.where(path="p2p").values("reason") == {
        "there is no room for another request on that path"}


def device_counters_wrap(rig):
    rig.needs_hook()
    rig.report_of(2, *_mishap(rig, "wraps_device_counters"),
                  TUTTI_ALLREDUCE="tree:on=device").took("device")
