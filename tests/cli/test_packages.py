"""scripts/install-packages, on a PATH whose apt-get, sudo and id are stand-ins."""
import shutil

from harness import *

LIST = """# A comment, which names test.
demo,test  present       true
demo,test  one,two       false
test       three         command -v three
"""
APT_GET = """#!/bin/sh
echo "$*" >>log
case "$*" in *update*) : >updated ;; *) test -e updated ;; esac
"""


class Packages(Case):
    def install(self, target, user=0, has=("apt-get",), status=0):
        tools = {"apt-get": APT_GET, "sudo": '#!/bin/sh\necho sudo >>log; exec "$@"'}
        for name in has:
            self.script(f"bin/{name}", tools[name])
        self.script("bin/id", f"#!/bin/sh\necho {user}")
        for name in ("env", "tr"):
            (self.folder / "bin" / name).symlink_to(shutil.which(name))
        log = self.script("log", "")
        done = self.call(SOURCE / "scripts/install-packages", target, self.script("list", LIST),
                         env={"PATH": str(self.folder / "bin")}, status=status)
        return done, log.read_text()

    def test_updates_stale_lists_and_installs_only_what_the_target_lacks(self):
        done, log = self.install("demo")
        self.assertIn("missing packages: one two\n", done.stdout)
        self.assertRegex(log, r"\A.*install.* one two\n.*update\n.*install.* one two\n\Z")

    def test_uses_sudo(self):
        self.script("updated", "")
        _, log = self.install("test", user=1000, has=("apt-get", "sudo"))
        self.assertRegex(log, r"\Asudo\n.*install.* one two three\n\Z")

    def test_says_what_root_must_run(self):
        done, log = self.install("test", user=1000, status=1)
        self.assertIn("apt-get install one two three", done.stderr)
        self.assertEqual(log, "")

    def test_names_what_another_system_lacks(self):
        done, _ = self.install("test", has=(), status=1)
        self.assertIn("Debian names: one two three", done.stderr)

    def test_is_silent_when_nothing_is_missing(self):
        done, log = self.install("lint")
        self.assertEqual(done.stdout + log, "")
