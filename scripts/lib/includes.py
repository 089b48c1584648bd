"""Checks that includes go one way, as docs/architecture.md says. Takes the top of the tree."""
import re
import sys
from pathlib import Path
from typing import Iterator

EVENT_MODEL = ("trace/model.h trace/host.h trace/kernels.h trace/timeline.h trace/ring.h "
               "trace/ring_cuda.h")
# What the collectors call of these needs libc only, and never prints or exits.
HARMLESS = ("util/base_name.h util/binary.h util/communication.h util/host.h util/map.h "
            "util/number.h util/ranks.h util/text.h")
REPORTS = "analysis/ merge/ trace/ util/"

# What a part may include, besides itself and libc. A file is in the longest part that its path
# begins with, so `analysis/` leaves out the commands' folders.
MAY_INCLUDE = {
    "util/": "",
    "trace/": "util/ <hdf5.h> <zlib.h>",
    "wrap/collect/": f"{EVENT_MODEL} {HARMLESS} <cuda.h> <cupti* libc_versions.h",
    "pmpi/": f"wrap/collect/ {EVENT_MODEL} {HARMLESS} <mpi.h>",
    # These three headers are what gtwrap and the writer have agreed with the collectors.
    "wrap/": "trace/ util/ wrap/collect/plan.h wrap/collect/kernel_plan.h wrap/collect/socket.h "
             "<elfutils/* <dwarf.h> <gelf.h> <libelf.h> <zlib.h>",
    # gtprobe stands in for the program, and so runs the collectors' own code.
    "wrap/check/probe": "pmpi/ wrap/collect/ wrap/ trace/ util/",
    "merge/": "trace/ util/",
    "merge/mpi/": "merge/ trace/ util/ <mpi.h>",
    "analysis/": "merge/ trace/ util/",
    "analysis/gtanalyze/": REPORTS,
    "analysis/gtexport/": REPORTS,
    "analysis/gtexport/otf2/": f"analysis/gtexport/ {REPORTS} <otf2/*",
    "analysis/gtexport/sqlite/": f"analysis/gtexport/ {REPORTS} <sqlite3.h>",
    "analysis/gtgaps/": REPORTS,
    "analysis/gtstats/": REPORTS,
    # The page shows gtanalyze's findings and critical path.
    "analysis/gtview/": f"analysis/gtanalyze/ {REPORTS} <zlib.h>",
}

# With the kernel's headers and the compiler's.
LIBC = re.compile(r"""<((sys|linux|asm|net|netinet|arpa|gnu)/\w+|std\w+|alloca|assert|byteswap
    |cpuid|ctype|dirent|dlfcn|elf|endian|errno|execinfo|fcntl|fenv|float|fnmatch|fts|ftw|getopt|glob
    |grp|iconv|ifaddrs|inttypes|langinfo|libgen|limits|link|locale|malloc|math|mntent|netdb|poll
    |pthread|pwd|regex|sched|search|semaphore|setjmp|signal|spawn|strings?|termios|threads|time
    |uchar|ucontext|unistd|unwind|wchar|wctype|wordexp)\.h>""", re.VERBOSE)
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|(<[^>]+>))')

Includes = dict[str, dict[str, int]]  # by file: what it includes, and on which line


def read_includes(top: Path) -> Includes:
    found: Includes = {}
    for folder in {part.split("/")[0] for part in MAY_INCLUDE}:
        for path in (top / folder).rglob("*"):
            if path.suffix in (".c", ".cc", ".h", ".def"):
                lines = map(INCLUDE.match, path.read_text(encoding="utf-8").splitlines())
                found[path.relative_to(top).as_posix()] = {
                    line[1] or line[2]: number for number, line in enumerate(lines, 1) if line}
    return dict(sorted(found.items()))


def part_of(path: str) -> str:
    return max((part for part in MAY_INCLUDE if path.startswith(part)), key=len, default="")


def may_include(part: str, name: str) -> bool:
    allowed = [part, *MAY_INCLUDE[part].split()]
    if ".." in name.split("/"):
        return False
    return (bool(LIBC.fullmatch(name)) or name in allowed or part_of(name) in allowed
            or any(entry[-1] == "*" and name.startswith(entry[:-1]) for entry in allowed))


def chains(includes: Includes, file: str) -> Iterator[list[str]]:
    """The shortest way from the file to each that it includes, directly or not."""
    ways, seen = [[file]], set()
    for way in ways:
        for name in includes.get(way[-1], {}):
            if name not in seen:
                seen.add(name)
                ways.append([*way, name])
                yield ways[-1]


def faults(includes: Includes) -> Iterator[str]:
    """What a header passes on counts too, or hdf5.h could leave trace/ through one of its own."""
    for file in includes:
        part = part_of(file)
        barred: set[str] = set()
        for way in chains(includes, file):
            place = f"{file}:{includes[file][way[1]]}"
            if way[-1] == file:
                yield f"{place}: includes itself: {' -> '.join(way[1:])}"
            elif barred.intersection(way):
                continue
            elif not may_include(part, way[-1]) and (len(way) == 2 or part_of(way[-2]) != part):
                barred.add(way[-1])
                yield f"{place}: {part} may not include {' -> '.join(way[1:])}"


if __name__ == "__main__":
    tree = read_includes(Path(sys.argv[1]))
    if not tree:
        sys.exit(f"{sys.argv[1]} holds no sources; name the top of the tree")
    lines = list(faults(tree))
    if lines:
        sys.exit("\n".join([*lines, "MAY_INCLUDE in scripts/lib/includes.py says what may be."]))
