import re
from xml.etree import ElementTree

from harness import *

SAMPLES = SOURCE / "tests/steer/samples"
SVG = "{http://www.w3.org/2000/svg}"


class Explain(Case):
    def explain(self, *words, env=None):
        return self.call(TUTTI, "explain", *words, env={"TUTTI_LINK": "tcp", **(env or {})}).stdout

    def answer(self, *words, env=None):
        return re.search(r"runs: (.*?), .*\nby: +(.*)", self.explain(*words, env=env)).groups()

    def test_own_choice_leads_the_table(self):
        text = self.explain("bcast", "--ranks", 64, "--nodes", 8, "--bytes", "1M")
        rows = re.findall(r"^([* ]) (\S+) +([\d.]+) ms +[\d.]+ ms +\d+ +\d+ +\S+ +\S+$", text, re.M)
        self.assertEqual([row[0] for row in rows], ["*"] + [" "] * 5)
        self.assertIn(f"runs: {rows[0][1]}, ", text)
        self.assertEqual(rows, sorted(rows, key=lambda row: float(row[2])))

    def test_rounds_and_bytes_of_a_binomial_tree(self):
        text = self.explain("-n", 16, "bcast", "-s", "1KiB", "-a", "binomial")
        self.assertRegex(text, r"\* binomial .* 4 +15 +15k +4k\n")

    def test_times_the_algorithms_of_a_large_node(self):
        text = self.explain("allreduce", "-n", 64, "-s", "512")
        rows = re.findall(r"^([* ]) (shm_[a-z_]+)\S* +[\d.]+ us +([\d.]+) us$", text, re.M)
        self.assertEqual([row[0] for row in rows], ["*", *" " * 5])
        self.assertEqual(min(rows, key=lambda row: float(row[2]))[:2], ("*", "shm_doubling"))

    def test_takes_the_names_of_functions(self):
        for words, form in ((["MPI_Allreduce"], ""), (["mpi_allreduce_c"], ""), (["iallreduce"], "nonblocking "),
                            (["MPI_Allreduce_init"], "persistent "),
                            (["allreduce", "--form", "nonblocking"], "nonblocking ")):
            self.assertRegex(self.explain(*words), rf"\A{form}allreduce of 1k")
        rules = self.script("rules", "tutti-rules 1\nallreduce form=nonblocking ring\n")
        self.assertEqual(self.answer("iallreduce", "--rules", rules)[0], "ring")
        self.assertRegex(self.answer("allreduce", "--rules", rules)[0], "^shm_")
        self.refused(TUTTI, "explain", "ibcast", "--form=blocking", saying="but --form says", status=2)

    def test_names_each_source(self):
        rules = {"TUTTI_RULES": str(SAMPLES / "format-1.rules")}
        tuned = {"OMPI_MCA_coll_tuned_use_dynamic_rules": "1",
                 "OMPI_MCA_coll_tuned_dynamic_rules_filename": str(SAMPLES / "open-mpi-1.conf")}
        forced = {**tuned, "OMPI_MCA_coll_tuned_bcast_algorithm": "pipeline"}
        for env, runs, by in (
            ({}, "shm_stream", "Tutti's own choice"),
            (tuned, "chain:fanout=3,segment=8k", "open-mpi-1.conf:7: Open MPI's rule"),
            (forced, "pipeline", "coll_tuned_bcast_algorithm"),
            ({**forced, **rules}, "chain:fanout=2,segment=8k", "format-1.rules:6: bcast ranks>=4"),
            ({**rules, "TUTTI_BCAST": "host"}, "host", "TUTTI_BCAST=host"),
        ):
            found = self.answer("bcast", "-n", 4, env=env)
            self.assertEqual(found[0], runs)
            self.assertIn(by, found[1])
        self.assertIn("--reproducible", self.answer("allreduce", "--nodes", 2, "--reproducible")[1])
        self.assertIn("does not apply", self.answer("allreduce", "-a", "ring", "--noncommutative")[1])

    def test_every_collective_at_any_scale(self):
        listed = re.search("choose from (.*)", self.call(TUTTI, "list", "x", status=2).stderr)[1]
        for name in listed.split(", "):
            for ranks, nodes in (1, 1), (7, 3), (100000, 1000):
                self.assertRegex(self.explain(name, "-n", ranks, "--nodes", nodes), "\nruns: ")

    def test_picture_has_every_message_and_names_stay_text(self):
        name = "<script>&\"é'.rules"
        self.script(name, "tutti-rules 1\nbcast binomial\n")
        self.explain("bcast", "-n", 6, "--nodes", 2, "--rules", name, "--svg")
        picture = ElementTree.parse(self.folder / "tutti-explain.svg")
        self.assertIn(f"By {name}:2: bcast ", [text.text for text in picture.iter(SVG + "text")])
        steps = [title.text for title in picture.iter(SVG + "title")]
        self.assertEqual(sum(" to " in step for step in steps), 5)
        self.assertEqual(sum(" from " in step for step in steps), 5)

        not_text = os.fsdecode(b"\xff\x01\xed\xa0\x80")
        (self.folder / name).rename(self.folder / not_text)
        self.assertIn("\ufffd" * 5, "".join(ElementTree.fromstring(
            self.explain("bcast", "--rules", not_text, "--svg", "-")).itertext()))

    def test_bad_questions(self):
        for words, saying in (
            ([], "name a collective"),
            (["bcats"], "no collective 'bcats'"),
            (["bcast", "--nodes", 9], "8 ranks cannot fill 9 nodes"),
            (["bcast", "--root", 8], "root 8 is not one of 8"),
            (["scan", "--root", 1], "scan has no root"),
            (["bcast", "-s", "1.5k"], "not a size"),
            (["bcast", "-a", "ring"], "no algorithm 'ring'"),
            (["bcast", "reduce"], "reduce is not an option"),
        ):
            self.refused(TUTTI, "explain", *words, status=2, saying=saying)
        self.refused(TUTTI, "explain", "bcast", "--rules", "absent", status=1, saying="No such file")


class Manual(Case):
    def test_every_option_has_help_and_is_in_the_docs(self):
        docs = "".join(page.read_text() for page in (SOURCE / "docs").glob("*.md"))
        commands = re.findall(r"^  (\w+) ", self.call(TUTTI, "--help").stdout, re.M)
        self.assertLessEqual({"run", "bench", "tune", "explain", "list", "verify"}, set(commands))
        for command in commands:
            text = self.call(TUTTI, command, "--help").stdout
            self.assertRegex(text, r"\Ausage: ")
            self.assertEqual(text, self.call(TUTTI, "help", command).stdout)
            for option in re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", text, re.M):
                self.assertTrue(option in docs, f"no page has {option} of {command}")

    def test_one_page_lists_every_setting(self):
        said = self.call(TUTTI, "explain", "bcast", env={"TUTTI_BCSAT": "1"}, status=1).stderr
        names = re.search("may come (.*)", said)[1].split(", ")
        page = (SOURCE / "docs/settings.md").read_text()
        self.assertIn("TIMEOUT", names)
        self.assertEqual(set(re.findall(r"TUTTI_([A-Z_]+)", page)) - {"ROOT", "BCAST_ALGORITHM"}, set(names))
