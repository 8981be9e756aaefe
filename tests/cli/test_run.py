import json
import shutil
import signal
import subprocess
import sys
import unittest

from harness import *

SHOW = 'echo "$LD_PRELOAD"'


def preloaded(text):
    names = [Path(entry).name for entry in text.strip().split(":") if entry]
    return [name for name in names if not name.startswith("libasan")]


class Finding(Case):
    def finds(self, *command, env=None):
        done = self.call(TUTTI, "run", *command, env=env)
        self.assertEqual(done.stderr, "")
        return preloaded(done.stdout)

    def test_linked_program_and_its_report(self):
        self.greets("--report=calls.json", DIRECT)
        self.assertIn("allreduce", json.dumps(json.loads((self.folder / "calls.json").read_text())))

    def test_indirect_dependency_keeps_its_own_prefix(self):
        usual = self.greets(FIXTURES / f"indirect-{HOST}")
        own = self.folder / "own" / usual.name
        own.parent.mkdir()
        shutil.copy(usual, own)
        shutil.copy(FIXTURES / f"libgreet-{HOST}.so", self.folder)
        if "/usr/lib" not in str(usual.resolve()):
            self.skipTest("this MPI cannot be moved away from the libraries beside it")
        moved = {"LD_LIBRARY_PATH": str(self.folder)}
        found = self.greets(FIXTURES / f"indirect-{HOST}", env=moved)
        self.assertEqual(found, own)

    def test_programs_behind_scripts_and_wrappers(self):
        (self.folder / "job").mkdir()
        (self.folder / "job/app").symlink_to(DIRECT)
        # The shell leaves before it reaches the program, so no MPI needs to start.
        for line in (
            f"exec {DIRECT} 3",
            f'APP="{DIRECT}"; $APP',
            '"$(dirname "$0")/app"',
            'exec "$HERE/app" "$@"',
            "cd job && ./app",
            '"${FROM_OUTSIDE}"',
        ):
            with self.subTest(line):
                job = self.script("job/start", f"#!/usr/bin/env bash\n{SHOW}; exit\n{line}\n")
                self.assertEqual(self.finds(job, env={"FROM_OUTSIDE": str(DIRECT)}), [LIBRARY])
        self.script("plain", f"{SHOW}; exit\n{DIRECT}\n", 0o644)
        self.assertEqual(self.finds("sh", "plain"), [LIBRARY])
        self.assertEqual(self.finds("env", "A=1", "sh", "-c", f"{SHOW}; exit; {DIRECT}"), [LIBRARY])
        commented = self.script("commented", f"#!/bin/sh\n{SHOW}\n  # {DIRECT}\n")
        self.assertEqual(self.finds(commented), [])

    def test_script_that_names_itself(self):
        job = self.script("again", f"#!/bin/sh\n{SHOW}; exit\n./again\n")
        self.assertEqual(self.finds(job), [])

    def test_looking_at_a_program_never_runs_it(self):
        self.script("loader", "#!/bin/sh\n: >ran")
        self.assertEqual(self.finds("true", FIXTURES / "foreign"), [])
        self.assertFalse((self.folder / "ran").exists())

    def test_python_follows_its_mpi4py(self):
        self.script("mpi4py/__init__.py", "")
        shutil.copy(FIXTURES / f"libgreet-{HOST}.so", self.folder / "mpi4py/MPI.so")
        job = self.script("job.py", f"#!{sys.executable}\nimport os; print(os.getenv('LD_PRELOAD'))")
        env = {"PYTHONPATH": str(self.folder), "ASAN_OPTIONS": "detect_leaks=0"}
        for command in ([job], [sys.executable, job], ["env", sys.executable, job]):
            self.assertEqual(self.finds(*command, env=env), [LIBRARY])

    def test_launcher_or_option_decides_where_nothing_is_named(self):
        self.assertEqual(self.finds("sh", "-c", SHOW, env=LAUNCHER_SIGNS[HOST]), [LIBRARY])
        self.assertEqual(self.finds("--mpi", HOST.upper(), "sh", "-c", SHOW), [LIBRARY])
        self.script("name", str(DIRECT), 0o644)
        self.greets("sh", "-c", '"$(cat name)"')

    def test_other_preloads_stay_behind(self):
        found = self.finds("--mpi", HOST, "sh", "-c", SHOW, env={
            "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verify_asan_link_order=0"})
        self.assertEqual(found, [LIBRARY, "libm.so.6"])


class Refusing(Case):
    def runs_without(self, *command, saying, prints="pretending\n", env=None):
        done = self.call(*command, env=env)
        self.assertRegex(done.stderr, rf"\Atutti: [^\n]*{saying}[^\n]*Running without Tutti\n\Z")
        self.assertTrue(done.stdout.startswith(prints), done.stdout)

    def test_wrong_option_or_launcher(self):
        self.refused(TUTTI, "run", "--mpi", OTHER, DIRECT, saying="uses .*, but --mpi says")
        self.refused(TUTTI, "run", DIRECT, env=LAUNCHER_SIGNS[OTHER], saying="launcher belongs to")

    def test_right_abi_under_another_soname(self):
        soname = "libmpi.so.99" if HOST == "openmpi" else "libmpich.so.99"
        program = FIXTURES / f"needs-{soname}"
        for command in ([program], ["env", program], ["--mpi", HOST, program]):
            self.runs_without(TUTTI, "run", *command, saying=f"{soname}.*make MPICC=")
        self.runs_without(LAUNCH, HOST, 3, TUTTI, "run", program, saying=soname,
                          prints="pretending\n" * 3)

    @unittest.skipIf((BUILD / "lib/libtutti-abi.so").exists(), "this build has the standard ABI")
    def test_standard_abi_under_either_launcher(self):
        for sign in LAUNCHER_SIGNS.values():
            self.runs_without(TUTTI, "run", FIXTURES / "needs-libmpi_abi.so.1", env=sign,
                              saying="libtutti-abi.so is missing")

    def test_missing_library_of_the_program(self):
        original = (FIXTURES / "needs-libmpi.so.99").read_bytes()
        program = self.script("orphan", "")
        program.write_bytes(original.replace(b"libmpi.so.99", b"libmpi.so.98"))
        self.refused(TUTTI, "run", program, saying="needs libmpi.so.98, which is missing")

    def test_missing_or_damaged_library_of_tutti(self):
        (self.folder / "bin").mkdir()
        alone = shutil.copy(TUTTI, self.folder / "bin")
        command = (alone, "run", "--mpi", HOST, "echo", "ran")
        self.runs_without(*command, saying=f"{LIBRARY} is missing", prints="ran")
        self.script(f"lib/{LIBRARY}", "damaged")
        self.runs_without(*command, saying=f"{LIBRARY} is not a library", prints="ran")
        shutil.copy(BUILD / "lib" / LIBRARY, self.folder / "lib")
        self.runs_without(*command, saying=f"libtutti-core-{HOST}.so is missing", prints="ran")

    def test_bad_usage(self):
        self.refused(TUTTI, "run", status=2, saying="name a program")
        self.refused(TUTTI, "run", "--mpi", "lam", "true", status=2, saying="openmpi, mpich")
        self.refused(TUTTI, "run", "--mpi", status=2, saying="--mpi needs a value")
        self.refused(TUTTI, "run", "--fast", "true", status=2, saying="--fast is not an option")
        self.refused(TUTTI, "run", "--report=", "true", status=2, saying="needs a FILE")
        self.refused(TUTTI, "rum", status=2, saying="no command 'rum'; choose from run")
        self.refused(TUTTI, "run", "./absent", status=127, saying="absent: No such file")
        self.refused(TUTTI, "run", self.script("text", "", 0o644), status=126, saying="denied")


class PassingOn(Case):
    def test_arguments_input_and_status(self):
        words = ["", "two words", "--report", "-h", "$HOME", "x" * 10000]
        done = self.call(TUTTI, "run", "sh", "-c", 'printf "%s|" "$@"; cat; exit 42', "sh", *words,
                         input="typed", status=42)
        self.assertEqual(done.stdout, "|".join([*words, "typed"]))

    def test_signals(self):
        command = [TUTTI, "run", "--mpi", HOST, "sh", "-c", "echo $$; exec sleep 60"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
            self.assertEqual(int(job.stdout.readline()), job.pid)
            job.terminate()
            self.assertEqual(job.wait(30), -signal.SIGTERM)

    def test_plain_program_sees_nothing(self):
        self.assertEqual(self.call(TUTTI, "run", "env").stdout, self.call("env").stdout)
        files = ["ls", "/proc/self/fd"]
        self.assertEqual(self.call(TUTTI, "run", *files).stdout, self.call(*files).stdout)

    def test_plain_program_under_a_launcher(self):
        done = self.call(LAUNCH, HOST, 2, TUTTI, "run", "echo", "hello")
        self.assertEqual(done.stdout, "hello\n" * 2)

    def test_options_become_variables(self):
        for option, value in (("--report", "1"), ("--report=a b.json", "a b.json")):
            done = self.call(TUTTI, "run", option, "printenv", "TUTTI_REPORT")
            self.assertEqual(done.stdout, value + "\n")

    def test_help(self):
        self.assertRegex(self.call(TUTTI, "--version").stdout, r"\Atutti \d+\.\d+\.\d+\n\Z")
        self.assertIn("bench", self.call(TUTTI, "--help").stdout)
        self.assertIn("--report[=FILE]", self.call(TUTTI, "help", "run").stdout)
