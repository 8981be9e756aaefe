import json
import math
import pty
import re
from xml.etree import ElementTree

from harness import *

QUICK = ["--time", 1, "--sizes", "8,9000"]
# The spoiler and the yield library come before a sanitizer's runtime.
ANY_ORDER = {"ASAN_OPTIONS": os.getenv("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}


class Bench(Case):
    def launched(self, ranks, *options, variables=(), status=0):
        command = [LAUNCH, HOST, ranks, *variables, TUTTI, "bench", *QUICK, *options]
        return self.call(*command, status=status, env=ANY_ORDER)

    def measure(self, ranks, *options):
        self.launched(ranks, "--json=out.json", *options)
        results = json.loads((self.folder / "out.json").read_text())
        self.assertEqual(results["format_version"], 1)
        # Intel MPI's own reduce of strided vectors is wrong.
        excused = ["reduce"] if "Intel" in results["host"] else []
        timed = [cell for cell in results["cells"] if not (cell.get("host_wrong") and cell["collective"] in excused)]
        ratios = [cell["host_us"] / cell["tutti_us"] for cell in timed]
        mean = math.prod(ratios) ** (1 / len(ratios))
        self.assertAlmostEqual(results["geometric_mean"] / mean, 1, places=3)
        self.assertAlmostEqual(results["worst"]["speedup"] / min(ratios), 1, places=3)
        return results

    def test_every_collective(self):
        for form, more in (
            ("blocking", []),
            ("blocking", ["--strided", "--duplicate"]),
            ("nonblocking", ["--strided", "--alloc-mem"]),
        ):
            with self.subTest(form=form, more=more):
                results = self.measure(3, "--form", form, *more)
                self.assertEqual((results["form"], results["ranks"], results["nodes"]), (form, 3, 1))
                self.assertEqual(len({cell["collective"] for cell in results["cells"]}), 22)
                self.assertEqual(len(results["cells"]), 43)

    def test_persistent_form(self):
        # MPICH 4.0 gets gather, scatter and allgather wrong, and leaves Tutti no way to take them.
        sound = "barrier,bcast,reduce,allreduce,gatherv,scatterv,allgatherv,alltoall,alltoallv,"
        sound += "alltoallw,reduce_scatter,reduce_scatter_block,scan,exscan"
        chosen = ["--collectives", sound] if HOST == "mpich" else []
        results = self.measure(3, "--form", "persistent", "--duplicate", *chosen)
        self.assertEqual((results["form"], results["duplicate"]), ("persistent", True))
        self.assertEqual(len(results["cells"]), 27 if chosen else 43)

    def test_several_nodes_and_overlap(self):
        results = self.measure("2x2", "-c", "bcast,alltoall", "--overlap")
        self.assertEqual((results["form"], results["nodes"]), ("nonblocking", 2))
        for cell in results["cells"]:
            self.assertTrue(0 <= cell["tutti_overlap"] <= 1 and 0 <= cell["host_overlap"] <= 1)

    def test_one_stale_element_is_caught_and_the_host_is_not_blamed(self):
        spoiler = f"LD_PRELOAD={FIXTURES}/libspoiler-{HOST}.so"
        done = self.launched(1, "-c", "scan", "--json=out.json", variables=[spoiler], status=None)
        self.assertRegex(done.stdout, r"scan +8 +WRONG RESULT from Tutti\nscan +9000 +\d")
        self.assertIn("tutti: WRONG RESULT in scan of 8 bytes\n", done.stderr)
        cell = json.loads((self.folder / "out.json").read_text())["cells"][0]
        self.assertEqual((cell["tutti_wrong"], cell["host_wrong"]), (True, False))
        self.assertNotIn("speedup", cell)

    def test_starts_its_own_ranks_and_shows_progress_on_a_terminal(self):
        screen, terminal = pty.openpty()
        command = [TUTTI, "bench", "--mpi", HOST, "-n", 3, "-t", 1, "-c", "Gather", "-s", "1KiB,8G"]
        table = self.call(*command, stderr=terminal).stdout
        os.close(terminal)
        self.assertRegex(os.read(screen, 4096).decode(), r"\[\.+\] 0/2 gather 1k")
        os.close(screen)
        self.assertNotIn("\033", table)
        self.assertIn("3 ranks on 1 node", table)
        self.assertRegex(table, r"gather +1k( +\d+\.\d\d){3}\ngather +8G +skipped")
        self.assertRegex(table, r"geometric mean [\d.]+, worst [\d.]+ \(gather 1k\)\n\Z")

    def test_json_alone_and_no_bar_in_a_pipe(self):
        done = self.call(TUTTI, "bench", "--mpi", HOST, "-n", 1, "-c", "barrier", "-t", 1, "--json")
        self.assertEqual(json.loads(done.stdout)["cells"][0]["collective"], "barrier")
        self.assertNotIn("\033", done.stderr)

    def test_page_and_picture_show_the_figures(self):
        results = self.measure(2, "-c", "barrier,bcast,scan", "--html", "--svg=curves.svg")
        sample = json.loads((SOURCE / "tests/steer/samples/bench-1.json").read_text())
        self.assertLessEqual(sample.keys(), results.keys())
        self.assertLessEqual(sample["cells"][0].keys(), results["cells"][0].keys())
        page = (self.folder / "tutti-bench.html").read_text()
        self.assertNotRegex(page, r"<script|<link|src=|href=|url\(")
        figures = [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page, re.S)]
        self.assertEqual([svg[0].text for svg in figures], ["legend", "barrier", "bcast", "scan"])
        for text in page, "".join(ElementTree.parse(self.folder / "curves.svg").getroot().itertext()):
            shown = re.findall(r"bytes: ([\d.]+)×", text)
            self.assertEqual(len(shown), 5)
            for figure, cell in zip(shown, results["cells"]):
                self.assertAlmostEqual(float(figure), cell["speedup"], delta=0.006 + float(figure) / 1e5)

    def test_unwritable_file_stops_it_at_once(self):
        done = self.launched(2, "--time", 100000, "--json=absent/out.json", status=None)
        self.assertIn("tutti: cannot write absent/out.json: No such file", done.stderr)

    def test_bad_options(self):
        for options, saying in (
            (["-n", 0], "--ranks: '0' is not a number"),
            (["-t", "1s"], "--time: '1s' is not a number"),
            (["-c", "bcast,bcats"], "'bcats' is not one of barrier, bcast, .* exscan"),
            (["-s", "12"], "'12' is not a multiple of 8"),
            (["-s", "8,,16"], "'' is not a multiple of 8"),
            (["-s", "9G"], "from 8 to 8G"),
            (["-s", ",".join(["8"] * 257)], "more than 256"),
            (["--form", "eager"], "blocking, nonblocking, persistent"),
            (["--overlap", "--form", "blocking"], "--overlap needs"),
            (["bcast"], "bcast is not an option"),
        ):
            self.refused(TUTTI, "bench", *options, status=2, saying=saying)
        launched = LAUNCHER_SIGNS[HOST]
        self.refused(TUTTI, "bench", "-n", 2, env=launched, status=1, saying="to the launcher")
        self.refused(TUTTI, "bench", "--mpi", OTHER, env=launched, status=1, saying="belongs to")
