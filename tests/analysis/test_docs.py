"""Holds the manual's links, options and quoted messages to the tree and the commands."""
import os
import re

import pytest

import manual
from tools import BUILD, DATA, PROGRAMS, ROOT, run

COMMANDS = {path.name: path for path in [*(BUILD / "bin").iterdir(), PROGRAMS / "gtsynth"]}
OPTION = r"(?<![\w*-])--?[A-Za-z][a-z0-9-]*(?![\w*-])"

# What the manual names of other programs, without the program before it.
FOREIGN = {
    "compilers": "-g -g1",
    "srun": "--mpi --kill-on-bad-exit --multi-prog",
    "apptainer": "--cleanenv --containall",
    "ncu": "--devices",
    "nsys stats": "--filter-time --filter-nvtx --help-formats",
    "jacobi": "--writers",
    "SQLite's files": "-wal -journal",
    "gtwrap's -t": "-verbose -annotations",
}


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", manual.prose(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """As (the path from the top of the tree, the anchor)."""
    text = re.sub(r"`[^`]*`", "code", manual.prose(page))
    return [(os.path.normpath(os.path.join(os.path.dirname(page), path)) if path else page, anchor)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)]


@pytest.mark.parametrize("page", manual.PAGES)
def test_links_lead_somewhere(page):
    assert [(path, anchor) for path, anchor in links(page)
            if not (ROOT / path).exists() or anchor and anchor not in anchors(path)] == []


def test_readme_leads_to_every_page():
    assert set(manual.PAGES) - {path for path, _ in links("README.md")} <= {"README.md"}


def test_files_that_are_named_exist():
    folders = "|".join(path.name for path in ROOT.iterdir() if (path / "CMakeLists.txt").exists())
    named = {(page, path) for page in manual.PAGES for span in manual.spans(page)
             for path in re.findall(rf"^(?:{folders})/[a-z0-9_./-]*(?= |$)", span)}
    assert len(named) > 20 and [each for each in named if not (ROOT / each[1]).exists()] == []


@pytest.fixture(scope="module")
def options():
    """Those in each command's --help, in its usage lines and its table."""
    def of(command):
        text = run(COMMANDS[command], "--help").stdout
        heads = re.findall(r"(?m)^(?:Usage:.*| {7}gt.*| {2,6}-[^\s,]+(?:, -\S+)?)", text)
        return set(re.findall(OPTION, " ".join(heads)))
    return {command: of(command) for command in COMMANDS}


def test_every_option_is_in_the_manual(options):
    named = set(re.findall(OPTION, " ".join(manual.PAGES.values())))
    assert {"--what-if", "-r", "--rule"} <= options["gtanalyze"]
    assert [(command, option) for command in COMMANDS for option in options[command] - named] == []


def test_every_option_in_the_manual_exists(options):
    """One that follows a command is that command's. The blocks' are tried by running them."""
    def is_accepted(command, option):
        """Those of Nsight Systems are taken, but are not listed."""
        return option in options[command] or (
            "unknown option" not in run(COMMANDS[command], option, status=None).stderr)

    foreign = set(" ".join(FOREIGN.values()).split())
    listed, wrong = set().union(*options.values()), []
    for page in manual.PAGES:
        for span in manual.spans(page):
            first = span.split(" ")[0]
            for option in re.findall(OPTION, span):
                if first in COMMANDS:
                    is_known = is_accepted(first, option)
                else:
                    is_known = not first.startswith("-") or option in listed | foreign or any(
                        is_accepted(command, option) for command in ("gtwrap", "gtstats"))
                wrong += [(page, span, option)] * (not is_known)
    assert not wrong, "\n".join(map(str, wrong))


def names_in(*command):
    return re.findall(r"(?m)^[* ]{0,2}([a-z_]+)(?:\[\S*)? {2}", run(*command).stdout)


def test_every_report_and_rule_is_in_the_manual():
    for page, names in [("docs/gtstats.md", names_in("gtstats", "--help-reports")),
                        ("docs/gtanalyze.md", names_in("gtanalyze", "--help-rules"))]:
        assert len(names) > 15 and set(names) - set(manual.spans(page)) == set()


def test_columns_are_those_that_the_commands_print():
    """Of gtwrap's own reports. A page may give a long header in pieces."""
    job = "job.h5"
    run("gtmerge", DATA / "jacobi-h100", "-o", job)
    reports = [["gtstats", "-r", ",".join(names_in("gtstats", "--help-reports"))],
               *(["gtgaps", f"--by={by}"] for by in ("rank", "cause", "gap", "device", "blame")),
               ["gtanalyze"], ["gtanalyze", "--diff", job],
               *(["gtanalyze", flag] for flag in ("--what-if=network=0", "--critical-path",
                                                  "--efficiency", "--steps=step", "--hang"))]
    tables = "\n".join(run(*report, job, "-f", "csv").stdout for report in reports)
    headers = re.findall(r"(?:\A|\n\n)([a-z_,]+)$", tables, re.MULTILINE)
    spans = {span for page in manual.PAGES if page != "docs/export.md"
             for span in manual.spans(page) if re.fullmatch(r"[a-z_,]+", span)}
    named = set(",".join(spans).split(","))
    assert len(headers) > 25 and set(",".join(headers).split(",")) - named == set()
    assert [span for span in spans if re.search(r",.*_ns\b|_ns,", span)
            and not any(f",{span}," in f",{header}," for header in headers)] == []


def test_quoted_messages_are_in_the_source():
    """They stand in the first column, with `…` for what varies."""
    files = [path for folder in ("util", "trace", "wrap", "pmpi", "merge", "analysis")
             for path in (ROOT / folder).rglob("*.[ch]")] + [ROOT / "scripts" / "gtbatch"]
    source = re.sub(r'"\s+"', "", "".join(path.read_text() for path in files))
    tables = re.findall(r"(?m)^\| (?:message|note) \|.*\n((?:\|.*\n)+)",
                        manual.prose("docs/troubleshooting.md"))
    cells = re.findall(r"(?m)^\| (.*?) \|", "".join(tables))
    pieces = [piece.strip() for cell in cells for message in re.findall(r"`(.*?)`", cell)
              for piece in message.split("…")]
    assert len(pieces) > 40 and [piece for piece in pieces if piece not in source] == []
