"""Jobs that Tutti must leave to the host, or serve with less, and what it says about them.

Each function here is a test, which CMakeLists.txt registers.
"""
import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pytest import skip
from rig import Report, output_of

HERE = Path(__file__).parent
RANK = "${OMPI_COMM_WORLD_RANK-$PMI_RANK}"


def _built(rig, name):
    return rig.build / "tests/startup" / name


def _hello(rig):
    return "tutti", "run", rig.program("hello")


def _on_rank(rank, variable):
    return "sh", "-c", f'[ {RANK} != {rank} ] || export {variable}; exec "$@"', "on_rank"


def _said(output):
    return re.findall("tutti: (.*)", output)


def _each(function, cases):
    """Most of a job's time is spent waiting for the host to start."""
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(function, cases))


def _whole_report(rig, ranks, *command, **variables):
    """The JSON of a job that must succeed."""
    file = rig.scratch / f"{abs(hash((command, *variables.items())))}.json"
    job = rig.launch(ranks, *command, TUTTI_REPORT=file, **variables)
    assert job.returncode == 0 and not _said(job.stdout)
    return json.loads(file.read_text())


def _left_to_host(report, why):
    assert why in report["left_to_host"]
    calls = Report(report["collectives"])
    calls.took("host")
    assert calls.values("reason") == {report["left_to_host"]}


def _is_right(job, ranks=2):
    assert job.returncode == 0
    assert all(f"right at {rank} of {ranks}" in job.stdout for rank in range(ranks))


def _is_open_mpi_5(rig):
    return int(rig.macros.get("OMPI_MAJOR_VERSION", 0)) >= 5


# A site preloads Tutti for all programs


def _preloads(rig, *libraries):
    return rig.preloads().replace(str(rig.library), ":".join(map(str, libraries)))


def _other_library(rig):
    others = sorted(set(rig.build.glob("lib/libtutti-*.so")) - {rig.library})
    if not others:
        skip("this build has only one host")
    return others[0]


def other_mpi(rig):
    preloads = _preloads(rig, _other_library(rig))
    commands = [(rig.program("own_errands"),), (_built(rig, f"through_library-{rig.host}"),),
                (_built(rig, "load_late"), _built(rig, f"liberrands-{rig.host}.so"))]
    if rig.host != "abi":  # it has no Fortran bindings
        commands.append((rig.compile("mpifort", HERE / "errands.f90", "-Wl,--as-needed"),))

    def runs(command):
        job = rig.launch(2, "sh", "-c", '/bin/true; "$@"', "wrapper", *command, LD_PRELOAD=preloads)
        _is_right(job)
        (line,) = _said(job.stdout)
        assert re.match(r"the program uses \S*/libmpi.*built for libmpi.*Running without Tutti", line)

    _each(runs, commands)


def _alone(rig, *command, **variables):
    return subprocess.run(command, env={**rig.environment, "LD_PRELOAD": rig.preloads(), **variables},
                          check=True, text=True, capture_output=True, timeout=60)


def stub_mpi(rig):
    (line,) = _said(_alone(rig, _built(rig, "through_stubs")).stderr)
    assert "libserial_stubs.so" in line
    assert not _alone(rig, _built(rig, "through_stubs"), TUTTI_DISABLE="1").stderr


def no_mpi(rig):
    done = _alone(rig, "cat", "/proc/self/maps", ASAN_OPTIONS="detect_leaks=0")
    assert not done.stderr and rig.library.name in done.stdout
    assert not re.search("libmpi|libhwloc|libtutti-core", done.stdout)


def two_fronts(rig):
    """The site's library and the user's, in either order. The relative path must outlast a chdir."""
    other = _other_library(rig)
    command = (_built(rig, "load_late"), _built(rig, f"liberrands-{rig.host}.so"))
    copy = shutil.copy(rig.library, rig.scratch)

    def serves(libraries):
        report = _whole_report(rig, 2, *command, LD_PRELOAD=_preloads(rig, *libraries))
        sums = Report(report["collectives"]).where(collective="allreduce")
        sums.took("node")
        assert sums.calls() == 2

    _each(serves, [(other, "./" + os.path.relpath(rig.library)), (rig.library, other, copy)])


def missing_core(rig):
    copy = shutil.copy(rig.library, rig.scratch)
    job = rig.launch(2, rig.program("own_errands"), LD_PRELOAD=_preloads(rig, copy))
    _is_right(job)
    (line,) = _said(job.stdout)
    assert rig.core.name in line and line.endswith("Running without Tutti")


def linked_alone(rig):
    if rig.host == "openmpi":
        skip("Open MPI's handles always keep its library")
    if "libasan" in rig.preloads():
        skip("the program would need the sanitizer")
    program = rig.compile("mpicc", HERE / "barrier.c", "-Wl,--as-needed", rig.library,
                          f"-Wl,-rpath,{rig.library.parent}")
    assert "[libmpi" not in output_of("readelf", "--dynamic", program)
    rig.report_of(2, program).took("node")


# Settings


def disabled(rig):
    """The stand-in would list any memory, shared or not, that Tutti asked for."""
    mistakes = dict(TUTTI_BCAST="binomal", TUTTI_POLL=1, TUTTI_RULES="absent", TUTTI_DEVICE="portals4",
                    TUTTI_HEAP="1M", TUTTI_REPRODUCIBLE=1, TUTTI_CHECK=1)
    scarcity = f'{rig.program("libscarcity.so").resolve(strict=True)}:{rig.preloads()}'
    report = _whole_report(rig, 2, *_hello(rig), **mistakes, TUTTI_DISABLE="Yes")
    _left_to_host(report, "TUTTI_DISABLE")
    assert report["ranks"] == Report(report["collectives"]).calls() == 2
    job = rig.launch(2, rig.program("own_errands"), TUTTI_DISABLE=1, LD_PRELOAD=scarcity, SCARCITY="")
    _is_right(job)
    assert not _said(job.stdout) and "scarcity: " not in job.stdout


def disabled_on_one_rank(rig):
    job = rig.launch(3, *_on_rank(1, "TUTTI_DISABLE=1"), "tutti", "run", "--report",
                     rig.program("own_errands"), TUTTI_POOL="lots")
    _is_right(job, 3)
    assert "took 0 of 6" in job.stdout and "left to the host: TUTTI_DISABLE is on" in job.stdout


def foreign_variables(rig):
    names = ("ROOT", "LIB", "INC", "LINK_FLAGS", "FRUTTI", "BUILD_DIR", "")
    rig.report_of(2, *_hello(rig), **{f"TUTTI_{name}": "x" for name in names}).took("node")
    for name in ("TUTTI_ALREDUCE", "TUTTI_Pool_", "TUTTI_CHEKC", "TUTTI_BCAST_ALGORITHM"):
        done = subprocess.run([rig.tutti, "explain", "bcast"], env={**rig.environment, name: "1"},
                              text=True, capture_output=True, timeout=60)
        assert done.returncode and f"{name} is not a setting" in done.stderr


# Ranks


def rank_without_tutti(rig):
    script = f'[ {RANK} != "$1" ] || exec "$2"; exec tutti run "$2"'

    def names_the_cause(case):
        absent, speaker = case
        log = rig.scratch / f"without_{absent}"
        command = [rig.build / "tests/launch", rig.host, "3", "sh", "-c", script, "sh", str(absent),
                   rig.program("hello")]
        with log.open("w") as output, subprocess.Popen(
                command, env={**rig.environment, "LAUNCH_TIMEOUT": "30"}, stdout=output, stderr=output) as job:
            while job.poll() is None and not _said(log.read_text()):
                time.sleep(0.1)
            time.sleep(0.3)  # for any further line
            said, was_left_running = _said(log.read_text()), job.poll() is None
            job.terminate()
        assert was_left_running and len(said) == 1, log.read_text()
        assert re.match(f"rank {speaker} .*have not loaded Tutti.*-x LD_PRELOAD", said[0])

    _each(names_the_cause, ((0, 1), (2, 0)))


def split_threads(rig):
    if not rig.is_intel:
        skip("only Intel MPI has the thread-split model")
    report = _whole_report(rig, 2, *_hello(rig), I_MPI_THREAD_SPLIT=1, I_MPI_THREAD_RUNTIME="openmp",
                           I_MPI_THREAD_MAX=2, MPIR_CVAR_DEFAULT_THREAD_LEVEL="MPI_THREAD_MULTIPLE")
    _left_to_host(report, "I_MPI_THREAD_SPLIT")


def fault_tolerant(rig):
    if rig.host == "openmpi" and not _is_open_mpi_5(rig):
        skip("this Open MPI has no fault tolerance")
    if rig.host == "openmpi":
        (rig.scratch / "ft.conf").write_text("mpi_ft_enable = true\n")
        ways = [((), dict(OMPI_MCA_mca_base_param_files=rig.scratch / "ft.conf"))]
    else:
        ways = [(_on_rank(1, "MPIR_CVAR_ENABLE_FT=1"), {}), ((), dict(around=_with(rig, "-disable-auto-cleanup")))]
    for words, variables in ways:
        report = _whole_report(rig, 2, *words, *_hello(rig), **variables)
        _left_to_host(report, "fault-tolerant")
        assert report["ranks"] == 1


def _with(rig, *options):
    """Words that make tests/launch give these options to the launcher."""
    launch = (rig.build / "tests/launch").read_text()
    launcher = re.search(rf'MPIRUN_{rig.host}="(.*?)"', launch)[1]
    wrapper = rig.scratch / "mpirun"
    wrapper.write_text(f'#!/bin/sh\nexec "{launcher}" {" ".join(options)} "$@"\n')
    wrapper.chmod(0o755)
    (rig.scratch / "launch").write_text(launch.replace(f'"{launcher}"', f'"{wrapper}"'))
    return "sh", "-c", f'shift; exec sh "{rig.scratch}/launch" "$@"', "with_options"


def survivor(rig):
    if not _is_open_mpi_5(rig):
        skip("only Open MPI 5 outlives a rank")
    around = _with(rig, "--with-ft", "ulfm")
    for victim, reports in ((2, 1), (0, 0)):
        job = rig.launch(3, "tutti", "run", "--report", rig.program("survivor"), victim, around=around)
        assert job.stdout.count("survived") == 2
        assert job.stdout.count("left to the host: the job is fault-tolerant") == reports


def out_of_memory_in_init(rig):
    """The first allocation of MPI_Init fails on one rank."""
    preloads = f'{rig.program("libscarcity.so")}:{rig.preloads()}'
    listed = rig.launch(1, rig.program("hello"), LD_PRELOAD=preloads, SCARCITY="").stdout
    site = next(site for site in re.findall(r"scarcity: (\w+) 1", listed)
                if "node_peers.c" in output_of("addr2line", "-ie", rig.core, site))
    _left_to_host(_whole_report(rig, 2, *_on_rank(1, f'SCARCITY="{site} 1"'), rig.program("hello"),
                                LD_PRELOAD=preloads), "out of memory")


# Single copy


def _single_copy_off(rig, *words, **variables):
    """The report's reason, or None. The calls must be Tutti's either way."""
    report = _whole_report(rig, 2, *words, *_hello(rig), **variables)
    Report(report["collectives"]).took("node")
    off = report.get("single_copy_off")
    assert not off or off["ranks"] == 2
    return off and off["reason"]


def _needs_single_copy(rig):
    why_not = _single_copy_off(rig, TUTTI_SINGLE_COPY="on")
    if why_not:
        skip(why_not)


def single_copy_follows_host(rig):
    _needs_single_copy(rig)
    if rig.is_intel:
        switches = ["I_MPI_SHM_CMA=0", "I_MPI_SHM_LMT=shm"]
    elif rig.host != "openmpi":
        switches = ["MPIR_CVAR_CH4_CMA_ENABLE=0", "UCX_TLS=self,posix", "UCX_TLS=^cma,ib,tcp"]
    elif _is_open_mpi_5(rig):
        switches = ["OMPI_MCA_smsc=^cma"]
    else:
        switches = ["OMPI_MCA_btl_vader_single_copy_mechanism=none"]

    def follows(switch):
        name, value = switch.split("=")
        assert name.removeprefix("OMPI_MCA_") in _single_copy_off(rig, **{name: value})

    _each(follows, switches)
    assert _single_copy_off(rig) is None
    name, value = switches[0].split("=")
    assert _single_copy_off(rig, TUTTI_SINGLE_COPY="on", **{name: value}) is None
    job = rig.launch(2, *_hello(rig), TUTTI_REPORT=1, TUTTI_SINGLE_COPY="off")
    assert "single copy is off on 2 of 2 ranks: TUTTI_SINGLE_COPY is off" in _said(job.stdout)


def single_copy_follows_files(rig):
    if rig.is_intel:
        skip("Intel MPI has its switches in variables")
    if rig.host == "openmpi":
        name, value = ("smsc", "^cma") if _is_open_mpi_5(rig) else ("btl_vader_single_copy_mechanism", "none")
        (rig.scratch / "mca.conf").write_text(f"{name} = {value}\n")
        assert name in _single_copy_off(rig, OMPI_MCA_mca_base_param_files=rig.scratch / "mca.conf")
    else:
        (rig.scratch / "ucx.conf").write_text("UCX_TLS=self,posix\n")
        assert "UCX_TLS" in _single_copy_off(rig, "env", "-u", "UCX_TLS", UCX_CONFIG_DIR=rig.scratch)


def valgrind(rig):
    if "libasan" in rig.preloads():
        skip("Valgrind cannot run a sanitized program")
    report = _whole_report(rig, 1, "tutti", "run", "valgrind", "-q", "--tool=none", rig.program("hello"))
    assert "Valgrind" in report["single_copy_off"]["reason"]


# Datatypes


def uncertain_formats(rig):
    if rig.host == "abi":
        skip("the standard ABI has no Fortran types until its bindings are loaded")
    report = rig.run(2, "formats")
    report.where(collective=("allreduce", "scan")).took("node")
    has_binary128 = os.uname().machine in ("x86_64", "aarch64")
    report.where(collective="reduce").took("node" if has_binary128 else "host")
    stand_in = _built(rig, f"libother_formats-{rig.host}.so")
    report = rig.report_of(2, *_on_rank(1, f"LD_PRELOAD=$LD_PRELOAD:{stand_in}"), rig.program("formats"),
                           LD_PRELOAD=rig.preloads())
    report.where(collective="allreduce").took("host")
    report.where(collective="scan").took("host")
