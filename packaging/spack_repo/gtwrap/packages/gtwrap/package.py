"""The recipe for Spack 1.0 or newer. docs/install.md says how to use it."""
from pathlib import Path
from typing import List

from spack.package import depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Gtwrap(CMakePackage):  # type: ignore[misc]
    """A profiler for MPI jobs on GPUs. It says when each GPU sat idle, who it was waiting for,
    and what they were doing."""

    # The clone that holds this recipe.
    git = f"file://{Path(__file__).resolve().parents[5]}"

    license("Apache-2.0")

    version("main", branch="main")

    variant("recorder", default=True, description="Record jobs, besides reading their traces")
    variant("cuda", default=True, when="+recorder", description="Record CUDA")
    variant("sqlite", default=True, description="Export to SQLite")
    variant("otf2", default=False, description="Export to OTF2")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("hdf5@1.10.3: ~mpi")
    depends_on("zlib-api")
    depends_on("mpi", when="+recorder")
    depends_on("elfutils", when="+recorder")
    depends_on("cuda@12:13", when="+cuda")
    depends_on("sqlite@3.12:", when="+sqlite")
    depends_on("otf2@3:", when="+otf2")

    def cmake_args(self) -> List[str]:
        spec = self.spec
        arguments = [
            self.define("BUILD_TESTING", False),
            self.define("GT_ANALYSIS_ONLY", spec.satisfies("~recorder")),
            self.define_from_variant("GT_WITH_SQLITE", "sqlite"),
            self.define_from_variant("GT_WITH_OTF2", "otf2"),
        ]
        if spec.satisfies("+recorder"):
            arguments.append(self.define("MPI_C_COMPILER", spec["mpi"].mpicc))
        if spec.satisfies("+cuda"):
            arguments.append(self.define("CUDAToolkit_ROOT", spec["cuda"].prefix))
        else:
            arguments.append(self.define("CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit", True))
        return arguments
