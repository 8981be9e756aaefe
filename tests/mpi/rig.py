"""Starts jobs under `tutti run`, and reads from the report which paths their calls took."""
import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from pytest import skip

SKIPPED = 77
BLOCKING, NONBLOCKING, PERSISTENT = FORMS = ("blocking", "nonblocking", "persistent")


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


class Report:
    def __init__(self, rows, output=""):
        self.output = output
        self.rows = [row for row in rows if row["calls"] > 0]

    def where(self, **wanted):
        """The rows with these values. A tuple gives a choice of values."""
        choices = {key: v if isinstance(v, tuple) else (v,) for key, v in wanted.items()}
        return Report(r for r in self.rows if all(r.get(k) in v for k, v in choices.items()))

    def values(self, key):
        return {row.get(key) for row in self.rows}

    def calls(self):
        return sum(row["calls"] for row in self.rows)

    def fast_calls(self):
        return sum(row["fast_calls"] for row in self.rows)

    def took(self, *paths):
        """There were such calls, and all took one of these paths."""
        assert self.rows, "the report lacks these calls"
        strays = [row for row in self.rows if row["path"] not in paths]
        assert not strays, f"not on {paths}: {strays}"


class Rig:
    def __init__(self, build, host, mpicc, scratch):
        self.build, self.host, self.mpicc = Path(build), host, Path(mpicc)
        self.library, self.scratch = self.build / f"lib/libtutti-{host}.so", Path(scratch)
        self.core = self.build / f"lib/tutti/libtutti-core-{host}.so"
        self.tutti = self.build / "bin/tutti"
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("TUTTI_")}
        # Some wrappers name the compiler that built their MPI, which may not be here.
        self.environment.update(OMPI_CC="cc", MPICH_CC="cc", OMPI_FC="gfortran",
                                MPICH_FC="gfortran")
        self.macros = dict(re.findall(r"#define (\w+) (.*)", output_of(
            mpicc, "-E", "-dM", "-x", "c", "-", input="#include <mpi.h>", env=self.environment)))
        # Without a progress hook, nonblocking and persistent calls are the host's, faults and all.
        self.is_intel = "I_MPI_ROOT" in (self.build / "tests/launch").read_text()
        self.has_own_hook = host == "openmpi" or (
            int(self.macros.get("MPICH_NUMVERSION", 0)) >= 40300000 and not self.is_intel)
        self.has_hook = self.has_own_hook or self.is_intel or "libucp" in output_of("ldd", self.program("hello"))
        if not self.has_hook:
            self.environment["HOST_HAS_NO_HOOK"] = "1"
        self.forms = FORMS if self.has_hook else (BLOCKING,)

    def needs_hook(self):
        if not self.has_hook:
            skip("this MPI has no progress hook")

    def preloads(self, before=None):
        """LD_PRELOAD for a rank that does without `tutti run`."""
        sanitizer = re.findall(r"libasan\S* => (\S+)", output_of("ldd", self.library))
        yielder = [] if self.host == "openmpi" else [self.build / "tests/libyield.so"]
        return ":".join(str(file) for file in (*sanitizer, before, self.library, *yielder) if file)

    def program(self, name):
        return self.build / "tests/mpi" / self.host / name

    def catalogue(self):
        return json.loads(output_of(self.tutti, "list", "--json"))

    def wrapper(self, tool):
        wrapper = self.mpicc.with_name(re.sub("mpi[a-z]*cc", tool, self.mpicc.name))
        if not wrapper.exists():
            skip(f"there is no {wrapper}")
        return wrapper

    def rpaths(self, tool):
        shown = output_of(self.wrapper(tool), "-show", env=self.environment).split()
        return [f"-Wl,-rpath,{word[2:]}" for word in shown if word.startswith("-L")]

    def compile(self, tool, source, *flags):
        wrapper, folders = self.wrapper(tool), self.rpaths(tool)
        source = Path(__file__).parent / "programs" / source
        built = subprocess.run([wrapper, source, "-o", source.stem, *flags, *folders], text=True,
                               cwd=self.scratch, env=self.environment, stderr=subprocess.PIPE)
        if "created by a different version of GNU Fortran" in built.stderr:
            skip("this MPI's modules are for another Fortran compiler")
        assert built.returncode == 0, built.stderr
        return self.scratch / source.stem

    def launch(self, ranks, *command, around=(), **variables):
        """`around` is a command that runs the launcher."""
        words = [*around, self.build / "tests/launch", self.host, ranks]
        words += [f"{name}={value}" for name, value in variables.items()] + list(command)
        words = [str(word) for word in words]
        print(shlex.join(words), flush=True)
        job = subprocess.run(words, text=True, errors="replace", env=self.environment,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        job.stdout = job.stdout.replace("\0", "")  # Open MPI 5 ends its own messages with one
        print(job.stdout, end="", flush=True)
        if job.returncode == SKIPPED:
            skip("it cannot run here")
        assert job.returncode != 124, "the job hung"
        return job

    def report_of(self, ranks, *command, counted_ranks=None, **variables):
        """Runs a job that must succeed."""
        file = Path(tempfile.mkdtemp(dir=self.scratch), "report.json")
        job = self.launch(ranks, *command, TUTTI_REPORT=file, **variables)
        assert job.returncode == 0, f"the job ended with status {job.returncode}"
        report = json.loads(file.read_text())
        nodes, _, each = str(ranks).partition("x")
        assert (report["format"], report["ranks"]) == (1, counted_ranks or int(nodes) * int(each or 1))
        return Report(report["collectives"], job.stdout)

    def run(self, ranks, name, *arguments, **variables):
        return self.report_of(ranks, "tutti", "run", self.program(name), *arguments, **variables)

    def random(self, ranks, count, *arguments, forms=None, **variables):
        """Random calls, which may go to the host for one reason only."""
        report = self.run(ranks, "random", f"--count={count}",
                          "--form=" + ",".join(forms or self.forms), *arguments, **variables)
        long_vectors = "only the host may cut a long vector for a user's operation"
        Report(row for row in report.rows if row.get("reason") != long_vectors).took("node", "p2p", "device")
        listed = {(entry["collective"], entry["name"]) for entry in self.catalogue()}
        assert listed >= {(r["collective"], r.get("algorithm")) for r in report.rows if r["path"] != "host"}
        return report

    def refusal(self, ranks, *command, **variables):
        """Runs a job that must stop in MPI_Init, and returns what Tutti said."""
        job = self.launch(ranks, *command, **variables)
        assert job.returncode != 0 and "summed" not in job.stdout, "the job was not stopped"
        return "\n".join(line for line in job.stdout.splitlines() if "tutti: " in line)
