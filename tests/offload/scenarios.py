"""MPI jobs on a device for network cards. Each function here is one test for each device."""
import pytest
from rig import NONBLOCKING, output_of, skip

pytestmark = pytest.mark.parametrize("device", ("ofi", "portals4"))

OFFLOADED = ("barrier", "bcast", "reduce", "allreduce", "gather", "scatter")
TREES = dict(zip(OFFLOADED, ("tree", "binomial", "binomial", "tree", "binomial", "binomial")))
OTHERS = dict(zip(OFFLOADED, ("tree", "chain", "kary", "ring", "linear", "linear")))


def _using(rig, device, ranks, algorithms=None):
    """The variables for a job. The engines stay on loopback, or within the cluster."""
    if rig.is_intel and device == "ofi" and "x" in str(ranks):
        skip("between nodes, Intel MPI would take the device's FI_PROVIDER for its own")
    link = "eth0" if "x" in str(ranks) else "lo"
    preloaded = [rig.build / "tests/offload/libpatience.so"]
    preloaded += [rig.build / "tests/libyield.so"] * (rig.host != "openmpi")
    forced = {f"TUTTI_{which.upper()}": f"{name}:on=device" for which, name in (algorithms or {}).items()}
    return dict(forced, TUTTI_DEVICE=device, LD_PRELOAD=":".join(map(str, preloaded)),
                PTL_IFACE_NAME=link, PTL_DISABLE_MEM_REG_CACHE=1,
                FI_PROVIDER="sockets", FI_SOCKETS_IFACE=link, FI_SOCKETS_PE_WAITTIME=0)


def _random(rig, device, ranks, algorithms, most, seed, count=150):
    report = rig.random(ranks, count, "--intra", f"--bytes={most}", f"--seed={seed}",
                        "--collective=" + ",".join(OFFLOADED), **_using(rig, device, ranks, algorithms))
    for which, name in algorithms.items():
        for form in rig.forms:
            ran = report.where(collective=which, form=form, path="device").values("algorithm")
            assert {text.partition(":")[0] for text in ran} == {name}, f"no {form} {which} on the device"
    for row in report.where(path="p2p").rows:
        assert row["reason"], f"the report does not say why this was not on the device: {row}"
    return report


def collectives(rig, device):
    for ranks in range(2, 9):
        algorithms = OTHERS if ranks % 2 else TREES
        report = _random(rig, device, ranks, algorithms, "256k" if ranks < 4 else "4k", ranks)
    assert "the device lacks the operation or the type" in report.where(path="p2p").values("reason")


def collectives_at_length(rig, device):
    for ranks in (*range(2, 9), "2x2", "4x2"):
        for seed, algorithms in enumerate((TREES, OTHERS), 100):
            _random(rig, device, ranks, algorithms, "64k", seed, count=500)


def every_operation(rig, device):
    """The engine does the arithmetic, so each pair that it claims is checked."""
    report = rig.random(3, 1200, "--intra", "--every-operation", "--collective=reduce,allreduce",
                        "--bytes=200", **_using(rig, device, 3, TREES))
    assert report.where(path="device").calls() > report.where(path="p2p").calls() > 0


def across_hosts(rig, device):
    _random(rig, device, "3x2", TREES, "4k", 1)
    _random(rig, device, "2x1", OTHERS, "4k", 2)


def asleep(rig, device):
    rig.needs_hook()
    for ranks, algorithms in ((8, TREES), (3, None), ("4x1", TREES)):
        report = rig.run(ranks, "cases", "middle_rank_asleep", **_using(rig, device, ranks, algorithms))
        report.where(form=NONBLOCKING).took("device")
        assert report.where(form=NONBLOCKING).values("collective") == set(OFFLOADED)


def out_of_memory(rig, device):
    report = rig.run(4, "short_of_memory", **_using(rig, device, 4, dict(bcast="binomial")))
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
    needs = output_of("readelf", "--dynamic", rig.core)
    assert "libhwloc" in needs and "libportals" not in needs and "libfabric" not in needs
    output_of("cmake", "--install", rig.build, "--prefix", rig.scratch / "prefix")
    moved = (rig.scratch / "prefix").rename(rig.scratch / "moved")
    plug_in = moved / f"lib/tutti/{device}.so"
    exported = output_of("nm", "-D", "--defined-only", "--just-symbols", plug_in).split()
    assert {name.removeprefix("__odr_asan.") for name in exported} == {"tutti_device"}
    assert _hello(rig, device, moved / "bin/tutti", "run") == ({"device"}, [])
    plug_in.unlink()
    paths, said = _hello(rig, device, moved / "bin/tutti", "run")
    assert paths == {"p2p"} and len(said) == 1 and str(plug_in) in said[0]
