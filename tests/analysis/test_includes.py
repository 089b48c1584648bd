"""The check of the includes in scripts/lint must be able to fail."""
import sys
from pathlib import Path

import pytest

from tools import ROOT, run


def check(files, status):
    """`files` has for each path what it includes."""
    for name, includes in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("".join(f"#include {word}\n" for word in includes.split()))
    return run(sys.executable, ROOT / "scripts/lib/includes.py", ".", status=status).stderr


def test_what_goes_with_the_flow_passes():
    assert check({"util/map.h": "<stdint.h>", "trace/h5.h": '"util/map.h" <hdf5.h>',
                  "merge/job.h": '"util/map.h"', "merge/mpi/main.c": '"merge/job.h" <mpi.h>',
                  "analysis/gtgaps/main.c": '"analysis/time/idle.h" "merge/job.h"'}, 0) == ""


@pytest.mark.parametrize("file, name", [
    ("util/text.c", '"trace/model.h"'),
    ("util/text.c", "<curl/curl.h>"),
    ("merge/job.c", '"analysis/query.h"'),
    ("merge/job.c", '"merge/../analysis/query.h"'),
    ("merge/job.c", "<mpi.h>"),
    ("wrap/writer/main.c", "<hdf5.h>"),
    ("wrap/collect/ring.c", '"trace/sink.h"'),
    ("wrap/collect/ring.c", '"util/memory.h"'),
    ("wrap/collect/ring.c", '"wrap/launch.h"'),
    ("analysis/query.c", '"analysis/gtgaps/reports.h"'),
    ("analysis/gtstats/main.c", '"analysis/gtgaps/reports.h"')])
def test_an_include_against_the_flow_is_named_with_its_line(file, name):
    first = check({file: f"<stdio.h> {name}"}, 1).splitlines()[0]
    assert first.startswith(f"{file}:2: ") and first.endswith("may not include " + name.strip('"'))


def test_what_a_header_passes_on_counts():
    assert "merge/job.c:1: merge/ may not include trace/h5.h -> <hdf5.h>\n" in check(
        {"merge/job.c": '"trace/h5.h"', "trace/h5.h": "<hdf5.h>"}, 1)


def test_headers_may_not_include_each_other():
    assert "util/a.h:1: includes itself: util/b.h -> util/c.h -> util/a.h\n" in check(
        {"util/a.h": '"util/b.h"', "util/b.h": '"util/c.h"', "util/c.h": '"util/a.h"'}, 1)


def test_a_folder_without_sources_does_not_pass():
    assert "no sources" in check({}, 1)
