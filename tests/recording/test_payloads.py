"""Categories, colours and payloads. The scenes are in tests/programs/nvtx_payloads.c."""
import ctypes.util
from pathlib import Path

import pytest

from recorded import PYTHON, captures, files, timeline
from tools import PROGRAMS, run, stats


def ranges(path="run"):
    """The timeline's ranges, each with its `fields` as pairs of name and value."""
    job = timeline(path)
    fields = [(f.name, (f.integer, f.integer % 2**64, f.real, f.text)[f.type])
              for f in job.rows("range_fields")]
    rows = job.rows("ranges")
    for row in rows:
        row.fields = fields[row.fields_first:row.fields_first + row.fields_count]
    assert sum(row.fields_count for row in rows) == len(fields)
    return rows


def play(scene, *flags):
    if not (PROGRAMS / "nvtx_payloads").exists():
        pytest.skip("NVTX's payload extension was not found when the tests were built")
    done = run("gtwrap", "-o", "run/%p", *flags, PROGRAMS / "nvtx_payloads", scene)
    assert done.stderr == ""
    return done.stdout


def fields(scene):
    play(scene)
    assert captures()[0]["lost"] == 0
    return {row.name: row.fields for row in ranges()}


def pairs(**values):
    return list(values.items())


def test_attributes():
    play("attributes")
    rows = ranges()
    assert [row.fields for row in rows[:6]] == [
        [("", value)] for value in (2**64 - 2, -2**63, 0.1, 4_000_000_000, -7, 0.25)]
    assert [(row.domain, row.category, row.category_name) for row in rows[6:12]] == [
        ("", 1, "renamed"), ("lib", 1, "own"), ("", 2, "größe"), ("lib", 2, "späť"),
        ("", 3, ""), ("lib", 3, "")]
    assert [(row.name, row.colour) for row in rows[12:14]] == [("no colour", 0),
                                                               ("rosé", 0xff112233)]
    assert rows[14].name == "é" * 5000
    assert len(rows[15].name) > 6000 and rows[15].name.lstrip("é") == "..."


def test_types_and_layouts():
    assert fields("types") == {
        "scalars": pairs(i8=-8, u64=2**64 - 1, i16=-16, f64=1e300, u8=200, f32=-1.5,
                         half=-3.140625, tiny=2**-24, brain=3.140625, extended=2.5, i32=-2**31,
                         small=-5, large=str(-2**100), quad=3.0, size=4096, infinite=float("inf")),
        "bare": [("", -16)],
        "bare array": [("[0]", 4), ("[1]", 5)],
        "raw": [("", "01fe")],
        "packed": pairs(a=1, b=2),
        "offsets": pairs(a=0, d=30, e=40, g=60, b=10),
        "long array": [(f"v[{i}]", 10 * i) for i in range(16)] + [("v[16]", "..."), ("last", 390)],
        "nested": [("first", 1), ("at[0].x", 0.5), ("at[0].y", 2), ("at[1].x", 1.5),
                   ("at[1].y", 3), ("last", 4)],
        "dynamic": [("word", "abc"), ("count", 2), ("v[0]", -1), ("v[1]", -2), ("last", 9)],
        "length last": [("v[0]", 10), ("v[1]", 20), ("between", 5), ("count", 2)],
        "texts": pairs(full="abc", part='"q"', utf16="é😀", utf32="波", handle="kept", deep="copied",
                       shared="side", bytes="ab00") + [("", "unsized")],
        "enums": [("op[0]", "sum"), ("op[1]", "none"), ("op[2]", 7), ("mode[0]", "read|write"),
                  ("mode[1]", 5)]}


def test_payloads_name_their_events_and_add_to_them_at_the_end():
    assert play("calls").split() == ["0", "1", "1", "0", "-1"]
    *rows, handed = ranges()
    assert [(r.label, r.style, r.ending, r.category_name, r.colour, r.fields) for r in rows] == [
        ("lib:mark", 2, 0, "four", 0xff0000ff, [("value", 1)]),
        ("lib:outer", 0, 0, "", 0, [("value", 2), ("", 4)]),
        ("lib:inner", 0, 0, "four", 0xff00ff00, [("value", 3)])]
    assert (handed.name, handed.ending, dict(handed.fields)) == ("handed", 1, {"value": 5, "": 6})


def test_what_does_not_fit_is_passed_over():
    found = fields("misuse")
    name, crowded = found.popitem()
    assert name.lstrip("n") == "..."
    assert crowded[0] == ("v[0].v[0].v[0].v[0]", 0) and crowded[-1] == ("", "...")
    assert len(found) == 14
    assert {name: values for name, values in found.items() if values} == {
        "short": pairs(a=1), "unknown type": pairs(a=1, d=4), "far": pairs(a=1),
        "wild": pairs(after=5), "lying length": pairs(count=2),
        "length behind its array": pairs(a=1)}


def test_schema_ids_belong_to_their_domain():
    play("own_ids")
    assert [(row.domain, row.fields) for row in ranges()] == [("lib", [("a", 0)]),
                                                              ("other", [("b", 1)])]


def test_fields_go_through_the_capture_with_their_range():
    play("captured", "-c", "nvtx", "-p", "wanted@lib")
    assert [(row.name, row.fields) for row in ranges()] == [
        ("around", [("value", 3), ("", 7)]), ("wanted", [("value", 5), ("", 6)])]


def test_child_with_its_own_trace_has_what_its_parent_registered():
    play("forks")
    assert sorted([(row.name, row.category_name, row.fields) for row in ranges(f"run/{name}")]
                  for name in files("run")) == [
        [("child", "four", [("value", 3)])],
        [("parent", "four", [("value", 1)]), ("child", "four", [("value", 2)])]]


# Without a communicator each call fails, but only after its range has begun.
NCCL_CALLS = """
import ctypes, sys
nccl, size = ctypes.CDLL(sys.argv[1]), ctypes.c_size_t
INT32, FLOAT64 = 2, 8
for count in (100, 25):
    nccl.ncclAllReduce(None, None, size(count), INT32, 0, None, None)
nccl.ncclSend(None, size(7), FLOAT64, 1, None, None)
"""


def test_real_nccl():
    toolkits = Path("/usr/local/cuda/lib64/libnccl.so.2")
    library = toolkits if toolkits.exists() else ctypes.util.find_library("nccl")
    if not library:
        pytest.skip("NCCL is not installed")
    run("gtwrap", "-t", "nvtx", "-o", "run/t", PYTHON, "-c", NCCL_CALLS, library,
        env=dict(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1"))
    assert {row["call"]: (row["calls"], row["bytes"], row["kernels"])
            for row in stats("run", "nccl_sum")} == {"ncclAllReduce": (2, 500, None),
                                                     "ncclSend": (1, 56, None)}
