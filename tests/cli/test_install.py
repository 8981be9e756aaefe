import json
import shutil

from harness import *


class Installed(Case):
    def check(self, prefix):
        moved = prefix.rename(self.folder / "moved and spaced")
        tutti = moved / "bin/tutti"
        (self.folder / "link").symlink_to(tutti)
        self.greets(DIRECT, tutti=self.folder / "link")
        loads = self.call("ldd", moved / f"libexec/tutti/bench-{HOST}").stdout
        self.assertIn(f"{LIBRARY} => {moved}/", loads)
        for file in (*BUILD.glob(f"lib/**/libtutti-*{HOST}.so"), *moved.glob("lib/**/libtutti-*.so")):
            # An empty entry in an rpath would load libraries from the working folder.
            self.assertNotRegex(self.call("readelf", "-d", file).stdout, r"path: .*(\[:|::|:\])")
        options = ["--mpi", HOST, "-n", 2, "-c", "bcast", "-s", 8, "-t", 1, "--json"]
        self.assertEqual(json.loads(self.call(tutti, "bench", *options).stdout)["ranks"], 2)


class FromBuild(Installed):
    def test_works_after_a_move(self):
        self.call("cmake", "--install", BUILD, "--prefix", self.folder / "prefix")
        self.check(self.folder / "prefix")

    def test_example_gives_one_answer_both_ways(self):
        heat = [BUILD / "examples/heat", 3]
        plain = self.call(LAUNCH, HOST, 1, *heat).stdout
        ours = self.call(LAUNCH, HOST, 5, TUTTI, "run", *heat).stdout
        self.assertRegex(plain, r"RMS temperature 0\.\d*[1-9]")
        self.assertEqual(plain.split()[2], ours.split()[2])


class FromDeletedCopy(Installed):
    def test_works_without_its_source(self):
        copy = self.folder / "copy"
        for folder in ("cli", "cmake", "examples", "src", "tests", "bench", "docs", "packaging"):
            shutil.copytree(SOURCE / folder, copy / folder)
        for file in ("CMakeLists.txt", "Makefile", "LICENSE"):
            shutil.copy(SOURCE / file, copy)
        self.call("make", "-C", copy, "install", "BUILD=elsewhere", "PREFIX=../prefix",
                  f"MPICC={os.environ['MPICC']}", timeout=500)
        shutil.rmtree(copy)
        self.check(self.folder / "prefix")
