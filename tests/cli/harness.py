"""What the tests of the command share. BUILD/tests/pytest-HOST sets BUILD, HOST and MPICC."""
import os
import shlex
import subprocess
import unittest
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD"])
HOST = os.environ["HOST"]
OTHER = "mpich" if HOST == "openmpi" else "openmpi"
TUTTI = BUILD / "bin/tutti"
LAUNCH = BUILD / "tests/launch"
FIXTURES = BUILD / "tests/cli"
DIRECT = FIXTURES / f"direct-{HOST}"
LIBRARY = f"libtutti-{HOST}.so"
LAUNCHER_SIGNS = {"openmpi": {"OMPI_COMM_WORLD_SIZE": "1"}, "mpich": {"MPI_LOCALNRANKS": "1"}}

# For jobs that tests/launch does not start: their traffic, too, stays in shared memory.
LOCAL = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "HYDRA_IFACE": "lo",
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "shm",
}


class Case(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def _folder(self, tmp_path):
        self.folder = tmp_path

    def call(self, *command, status=0, env=None, timeout=120, **options):
        """Runs a command in the test's folder. A status of None stands for any failure."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "input": "", **options}
        print(shlex.join(map(str, command)), flush=True)
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env={**os.environ, **({} if command[0] == LAUNCH else LOCAL), **(env or {})},
            text=True,
            timeout=timeout,
            **options,
        )
        if done.returncode == 77:
            self.skipTest("network namespaces are not allowed here")
        if status is None:
            self.assertNotEqual(done.returncode, 0)
        else:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def refused(self, *command, saying, status=125, env=None):
        done = self.call(*command, status=status, env=env)
        self.assertRegex(done.stderr, rf"\Atutti: [^\n]*{saying}[^\n]*\n\Z")
        self.assertEqual(done.stdout, "")

    def script(self, name, text, mode=0o755):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return path

    def greets(self, *command, tutti=TUTTI, env=None):
        """Runs greet.c on two ranks, and returns the one MPI library that it had."""
        lines = self.call(LAUNCH, HOST, 2, tutti, "run", *command, env=env).stdout.splitlines()
        self.assertEqual(lines[0], f"sum 3 by {LIBRARY}")
        self.assertEqual(len(lines), 2, lines)
        return Path(lines[1].removeprefix("mpi "))
