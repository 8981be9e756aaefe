"""The packages, unpacked outside the checkout, and used by someone who is not root."""
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from pytest import fixture, skip
from rig import BLOCKING, Report, output_of

SOURCE = Path(__file__).resolve().parents[2]
PROGRAMS = SOURCE / "tests/mpi/programs"
FORTRAN_FLAGS = "-DBINDING=90 -fallow-argument-mismatch -ffree-line-length-none -w"
NOBODY = 65534
LOCAL = dict(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader", OMPI_MCA_osc="^ucx", HYDRA_IFACE="lo",
             OMPI_MCA_oob_tcp_if_include="lo", OMPI_MCA_rmaps_base_oversubscribe="1",
             OMPI_MCA_mpi_yield_when_idle="1", UCX_TLS="self,sm", FI_PROVIDER="shm",
             I_MPI_FABRICS="shm")
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(user C Fortran)
find_package(Tutti 0.1 REQUIRED)
add_link_options(-Wl,--as-needed)
add_executable(from_c hello.c)
add_executable(from_fortran bindings.F90)
target_link_libraries(from_c Tutti::${HOST})
target_link_libraries(from_fortran Tutti::${HOST})
"""


@fixture(name="tmp_path")
def _reachable_folder():
    """pytest's own folders lie inside one that no other user may enter."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def _package(rig, generator, pattern):
    output_of("cpack", "-G", generator, "-B", rig.scratch, cwd=rig.build)
    return next(rig.scratch.glob(pattern))


def _unpacked_tarball(rig, name):
    output_of("tar", "xf", _package(rig, "TGZ", "*.tar.gz"), "-C", rig.scratch)
    return next(path for path in rig.scratch.glob("tutti-*") if path.is_dir()).rename(rig.scratch / name)


def _as_user(rig, *command):
    """Under root, it runs as nobody. Where it is allowed, the checkout and the network are gone."""
    words = []
    if os.geteuid() == 0:
        os.chown(rig.scratch, NOBODY, NOBODY)
        if subprocess.run(["unshare", "--mount", "--net", "true"]).returncode == 0:
            hide = 'for d in "$1" "$2"; do [ ! -d "$d" ] || mount -t tmpfs none "$d"; done'
            words = ["unshare", "--mount", "--net", "sh", "-ec",
                     f'ip link set lo up; {hide}; shift 2; exec "$@"', "hidden", rig.build, SOURCE]
        words += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return output_of(*words, "timeout", "120", *command, cwd=rig.scratch, stdin=subprocess.DEVNULL,
                     env={**rig.environment, **LOCAL, "HOME": str(rig.scratch), "TMPDIR": str(rig.scratch)})


def _works(rig, prefix):
    tutti, hello = prefix / "bin/tutti", shutil.copy(rig.program("hello"), rig.scratch)
    launcher = re.search(rf'MPIRUN_{rig.host}="(.*?)"', (rig.build / "tests/launch").read_text())[1]
    _as_user(rig, launcher, "-n", "2", tutti, "run", "--report=report.json", hello)
    Report(json.loads((rig.scratch / "report.json").read_text())["collectives"]).took("node")
    results = json.loads(_as_user(rig, tutti, "bench", "--mpi", rig.host, "-n", "2", "-c", "bcast",
                                  "-s", "8", "-t", "1", "--json"))
    assert results["ranks"] == 2 and results["cells"][0]["samples"] > 0

    page = output_of("zcat", prefix / "share/man/man1/tutti.1.gz")
    assert all(text in page for text in (".SS tutti run", ".SS tutti bench", r"\-\-collectives"))
    for file in prefix.rglob("*"):
        assert file.stat().st_mode & 0o026 == 0o004, f"{file} has the wrong rights"
        assert file.is_dir() or bytes(rig.build) not in file.read_bytes(), f"{file} names the build"


def tarball(rig):
    _works(rig, _unpacked_tarball(rig, "moved and spaced"))


def modules(rig):
    if not shutil.which("modulecmd"):
        skip("this system has no environment modules")
    prefix = _unpacked_tarball(rig, "prefix")

    def after_loading(name, command):
        return output_of("sh", "-ec", f'eval "$(modulecmd sh load {name})"; {command}',
                         env={**rig.environment, "MODULEPATH": str(prefix / "share/modulefiles")})

    assert after_loading("tutti", "command -v tutti; echo $LD_PRELOAD").split() == [str(prefix / "bin/tutti")]
    preload = after_loading(f"tutti-{rig.host}", "echo $LD_PRELOAD").strip()
    rig.report_of(2, rig.program("hello"), LD_PRELOAD=preload).took("node")


def deb(rig):
    if not shutil.which("dpkg-shlibdeps"):
        skip("this system makes no Debian packages")
    if rig.is_intel:
        skip("Debian has no package of Intel MPI to depend on")
    package, root = _package(rig, "DEB", "*.deb"), rig.scratch / "root"
    output_of("dpkg-deb", "--extract", package, root)
    _works(rig, root / "usr")

    # Any one MPI will do. Each other library that a file asks for, and that Debian installed, is a dependency.
    listed = output_of("dpkg-deb", "-f", package, "Depends").strip().split(", ")
    launchers, = (entry.split(" | ") for entry in listed if re.search("mpi", entry))
    assert len(launchers) == len(list(root.glob("usr/lib/libtutti-*mpi*.so")))
    listed += output_of("dpkg-query", "-Wf", "${Depends}, ", *launchers).split(", ")
    depends = {entry.partition(" ")[0] for entry in listed}
    needed = set()
    for file in (root / "usr/bin/tutti", *root.rglob("*.so")):
        places = dict(re.findall(r"(\S+) => (\S+)", output_of("ldd", file)))
        names = re.findall(r"NEEDED +(lib\S+)", output_of("objdump", "-p", file))
        needed |= {"*/" + name for name in names if places[name].startswith(("/lib", "/usr/lib"))}
    owners = {}
    for owner, name in re.findall(r"^([^:]+).*/(.*)", output_of("dpkg-query", "-S", *needed), re.MULTILINE):
        owners.setdefault(name, set()).add(owner)
    assert len(owners) >= 2 and all(choices & depends for choices in owners.values()), (owners, depends)


def linking(rig):
    if rig.host == "abi":
        skip("the standard ABI has no Fortran bindings")
    prefix, project = _unpacked_tarball(rig, "prefix"), rig.scratch / "project"
    flags = output_of("pkg-config", "--libs", f"tutti-{rig.host}",
                      env={**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}).split()
    programs = [rig.compile("mpicc", "hello.c", "-Wl,--as-needed", *flags),
                rig.compile("mpifort", "bindings.F90", *FORTRAN_FLAGS.split(), "-Wl,--as-needed", *flags)]

    shutil.copytree(PROGRAMS, project)
    (project / "CMakeLists.txt").write_text(PROJECT)
    tools = dict(rig.environment, CC=rig.wrapper("mpicc"), FC=rig.wrapper("mpifort"), FFLAGS=FORTRAN_FLAGS,
                 LDFLAGS=" ".join(rig.rpaths("mpifort")))
    output_of("cmake", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DHOST={rig.host}", ".", cwd=project, env=tools)
    output_of("cmake", "--build", project, env=tools)
    for program in (*programs, project / "from_c", project / "from_fortran"):
        rig.report_of(2, program).where(form=BLOCKING, collective="allreduce").took("node")
