"""The MPI libraries that the tests build programs with and run them under."""
import fcntl
import functools
import os
import shutil
import zlib
from pathlib import Path

import pytest

import tools

ALL = ("openmpi", "mpich", "conda-openmpi", "conda-mpich")
SOURCES = tools.ROOT / "tests" / "programs"
CONDA = Path(os.environ.get("GT_CONDA_MPIS") or tools.ROOT / "build" / "conda").resolve()

# By a source's suffix: the wrapper, the compiler behind it, and its flags.
LANGUAGES = {
    ".c": ("mpicc", "gcc", "-std=c11", "-D_GNU_SOURCE", "-pthread"),
    ".cc": ("mpicxx", "g++", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", "-pthread"),
    ".F90": ("mpifort", "gfortran", "-ffree-line-length-none"),
}
# conda-forge's wrappers would look for its own compilers.
SYSTEM_COMPILERS = {f"{abi}_{variable}": compiler for abi in ("OMPI", "MPICH")
                    for variable, compiler in (("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran"))}


class Mpi:
    """One library, whose commands are PREFIX/bin/mpicc and so on, each with the suffix."""

    def __init__(self, name, prefix, suffix):
        self.name, self.prefix, self.suffix = name, prefix, suffix
        self.abi = name.split("-")[-1]
        self.is_conda = name != self.abi
        self.mpirun = self.command("mpirun")
        self.env = dict(SYSTEM_COMPILERS) if self.is_conda else {}
        if name == "openmpi":
            # With the default, "sm", MPI_File_open can fail in Open MPI 4.1.4.
            self.env.update(OMPI_MCA_sharedfp="lockedfile")
        if self.abi == "openmpi":
            # Debian also leaves out "pt2pt", the only choice where ranks may not read each other.
            self.env.update(OMPI_MCA_osc="^ucx")
        if name == "conda-openmpi":
            self.env.update(OMPI_MCA_btl="self,sm")

    def __repr__(self):
        return self.name

    def command(self, name):
        return self.prefix / "bin" / f"{name}{self.suffix}"

    def works(self):
        if not (self.mpirun.exists() and self.command("mpicc").exists()):
            return False
        # On Debian the plain mpirun and the plain mpicc are chosen apart.
        version = tools.run(self.mpirun, "--version", status=None).stdout
        if ("open-mpi" in version or "Open MPI" in version) != (self.abi == "openmpi"):
            return False
        macros = tools.run(self.command("mpicc"), "-E", "-dM", "-include", "mpi.h", "-xc",
                           os.devnull, env=self.env, status=None).stdout
        return f"#define {'OPEN_MPI' if self.abi == 'openmpi' else 'MPICH_VERSION'} " in macros

    def build(self, source, *flags):
        """Compiles tests/programs/SOURCE, unless that has been done, and gives the result."""
        source, flags = SOURCES / source, [str(flag) for flag in flags]
        wrapper, compiler, *usual = LANGUAGES[source.suffix]
        if not (self.command(wrapper).exists() and shutil.which(compiler)):
            pytest.skip(f"{source.name} needs {compiler} and the {wrapper} of {self.name}")
        if self.is_conda:
            flags.append(f"-Wl,-rpath,{self.prefix / 'lib'}")
        words = [self.command(wrapper), "-g", "-O1", *usual, source, *flags]

        # A folder for each command line, which also keeps Fortran's module files apart.
        key = zlib.crc32(repr(words).encode())
        folder = tools.BUILD / "tests" / self.name / f"{source.name}-{key:08x}"
        folder.mkdir(parents=True, exist_ok=True)
        result = folder / source.stem
        inputs = [source, *SOURCES.glob("*.h"), *filter(os.path.isfile, flags)]
        with open(folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not result.exists() or os.path.getmtime(result) < max(map(os.path.getmtime, inputs)):
                tools.run(*words, "-o", "draft", env=self.env, cwd=folder)
                (folder / "draft").replace(result)
        return result

    def run(self, ranks, *command, env=None, **options):
        return tools.run(self.mpirun, "-n", ranks, *command, env={**self.env, **(env or {})},
                         **options)

    def record(self, ranks, *program, folder="run", flags=(), **options):
        """Runs a program under gtwrap, leaving FOLDER/RANK.h5."""
        return self.run(ranks, "gtwrap", "-o", f"{folder}/%r", *flags, *program, **options)


def _candidates(name):
    if name.startswith("conda-"):
        yield Mpi(name, CONDA / name.split("-")[1], "")
        return
    # Debian gives each library a suffix; RHEL keeps each off PATH until its module is loaded.
    for launcher in (tools.MPIRUN, "mpirun", f"mpirun.{name}", f"/usr/lib64/{name}/bin/mpirun"):
        if path := shutil.which(launcher):
            yield Mpi(name, Path(path).parent.parent, Path(path).suffix)


@functools.lru_cache(maxsize=None)
def _search(name):
    return next(filter(Mpi.works, _candidates(name)), None)


def find(name):
    """The library of that name; without it, the test is skipped."""
    assert name in ALL
    return _search(name) or pytest.skip(f"{name} was not found; scripts/test sets it up")
