"""MPI jobs on a device for network cards. Each function here is one test.

usage: scenarios.py NAME DEVICE BUILD HOST MPICC
"""
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "mpi"))
from rig import BLOCKING, NONBLOCKING, Rig, output_of, skip

OFFLOADED = ("barrier", "bcast", "reduce", "allreduce", "gather", "scatter")
TREES = dict(barrier="tree", bcast="binomial", reduce="binomial", allreduce="tree", gather="binomial", scatter="binomial")
OTHERS = dict(barrier="tree", bcast="chain", reduce="kary", allreduce="ring", gather="linear", scatter="linear")


def _using(rig, device, ranks, algorithms=None):
    """The variables for a job. The engines stay on loopback, or within the cluster."""
    link = "eth0" if "x" in str(ranks) else "lo"
    preloaded = [rig.build / "tests/offload/libpatience.so"] + [rig.build / "tests/libyield.so"] * (rig.host == "mpich")
    forced = {f"TUTTI_{which.upper()}": f"{name}:on=device" for which, name in (algorithms or {}).items()}
    return dict(forced, TUTTI_DEVICE=device, LD_PRELOAD=":".join(map(str, preloaded)), PTL_IFACE_NAME=link, PTL_DISABLE_MEM_REG_CACHE=1,
                FI_PROVIDER="sockets", FI_SOCKETS_IFACE=link, FI_SOCKETS_PE_WAITTIME=0)


def _random(rig, device, ranks, algorithms, most, seed):
    forms = [form for form in (BLOCKING, NONBLOCKING) if form in rig.forms]
    report = rig.random(ranks, 150, "--intra", f"--bytes={most}", f"--seed={seed}", "--collective=" + ",".join(OFFLOADED),
                        **_using(rig, device, ranks, algorithms))
    for which, name in algorithms.items():
        for form in forms:
            ran = report.where(collective=which, form=form, path="device").values("algorithm")
            assert {text.partition(":")[0] for text in ran} == {name}, f"no {form} {which} ran on the device"
    for row in report.where(path="p2p").rows:
        assert row["reason"], f"the report does not say why this was not on the device: {row}"
    return report


def collectives(rig, device):
    for ranks in range(2, 9):
        report = _random(rig, device, ranks, OTHERS if ranks % 2 else TREES, "256k" if ranks < 4 else "4k", ranks)
    assert "the device lacks the operation or the type" in report.where(path="p2p").values("reason")


def across_hosts(rig, device):
    _random(rig, device, "3x2", TREES, "4k", 1)
    _random(rig, device, "2x1", OTHERS, "4k", 2)


def asleep(rig, device):
    if not rig.has_hook:
        skip("this MPI has no progress hook")
    for ranks, algorithms in ((8, TREES), (3, None), ("4x1", TREES)):
        report = rig.run(ranks, "cases", "middle_rank_asleep", **_using(rig, device, ranks, algorithms))
        report.where(form=NONBLOCKING).took("device")
        assert report.where(form=NONBLOCKING).values("collective") == set(OFFLOADED)


def out_of_memory(rig, device):
    program = rig.build / "tests/offload" / rig.host / "short_of_memory"
    report = rig.report_of(4, "tutti", "run", program, **_using(rig, device, 4, dict(bcast="binomial")))
    report.where(collective="bcast").took("device")


def _hello(rig, device, *command):
    """Returns the path that its allreduce took, and what Tutti said."""
    log = rig.scratch / "said"
    log.write_text("")
    report = rig.report_of(3, "sh", "-c", 'exec "$@" 2>>"$0"', log, *command, rig.program("hello"),
                           **_using(rig, device, 3, dict(allreduce="tree")))
    print(log.read_text())
    return report.values("path"), [line for line in log.read_text().splitlines() if "tutti: " in line]


def cannot_open(rig, device):
    (rig.scratch / "libportals.so.4").write_text("damaged")
    spoiler = dict(ofi="FI_PROVIDER=udp", portals4=f"LD_LIBRARY_PATH={rig.scratch}")[device]
    script = f'test "${{OMPI_COMM_WORLD_RANK-$PMI_RANK}}" = 0 || export {spoiler}; exec tutti run "$0"'
    paths, said = _hello(rig, device, "sh", "-c", script)
    assert paths == {"p2p"} and len(said) == 1
    assert f"without the {device} device, which rank 1 cannot open" in said[0]


def installed(rig, device):
    needs = output_of("ldd", rig.library)
    assert "libportals" not in needs and ("libfabric" not in needs or rig.host == "mpich")
    output_of("cmake", "--install", rig.build, "--prefix", rig.scratch / "prefix")
    moved = (rig.scratch / "prefix").rename(rig.scratch / "moved")
    plug_in = moved / f"lib/tutti/{device}.so"
    assert output_of("nm", "-D", "--defined-only", plug_in).split()[2:] == ["tutti_device"]
    assert _hello(rig, device, moved / "bin/tutti", "run") == ({"device"}, [])
    plug_in.unlink()
    paths, said = _hello(rig, device, moved / "bin/tutti", "run")
    assert paths == {"p2p"} and len(said) == 1 and str(plug_in) in said[0]


if __name__ == "__main__":
    if len(sys.argv) != 6 or sys.argv[1] not in globals():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        globals()[sys.argv[1]](Rig(*sys.argv[3:], folder), sys.argv[2])
