# Spack's modules exist only inside Spack.
# mypy: disable-error-code="import,misc"
from pathlib import Path

from spack.package import depends_on, license, requires, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Tutti(CMakePackage):
    """Faster collectives for unmodified MPI programs."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")
    version("main", branch="main")

    requires("platform=linux")
    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("binutils", type="build")
    depends_on("mpi")
    depends_on("hwloc@2:")
    depends_on("jansson")
    depends_on("elfutils")

    build_targets = ("product",)

    def cmake_args(self) -> list[str]:
        return [self.define("MPICC", self.spec["mpi"].mpicc)]
