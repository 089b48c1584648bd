"""Reads README.md and docs/*.md.

An indented block, or one fenced as `sh`, holds commands. In a `console` block they follow `$ `,
each before its output, in which a line `...` stands for any lines.
"""
import re
from collections import namedtuple

from tools import ROOT

PAGES = {str(path.relative_to(ROOT)): path.read_text()
         for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}

Block = namedtuple("Block", "page line language text")
Command = namedtuple("Command", "text output")  # the output is None where the page shows none

_BLOCK = re.compile(r"^ *```(?P<language>\w*)\n(?P<fenced>(?:.*\n)*?) *```$"
                    r"|(?<=\n\n)(?P<indented>(?: {4}.*\n)+)", re.MULTILINE)


def blocks(page):
    text = PAGES[page]
    return [Block(page, text.count("\n", 0, found.start()) + 1, found["language"] or "text",
                  found["fenced"]) if found["indented"] is None else
            Block(page, text.count("\n", 0, found.start()) + 1, "sh",
                  re.sub(r"(?m)^ {4}", "", found["indented"]))
            for found in _BLOCK.finditer(text)]


def commands(block):
    if block.language == "console":
        parts = re.split(r"(?m)^\$ (.*)\n", block.text)
        assert parts[0] == "", f"{block.page}:{block.line} does not begin with a command"
        return [Command(*pair) for pair in zip(parts[1::2], parts[2::2])]
    lines = re.sub(r"\\\n\s*", "", block.text).splitlines() if block.language == "sh" else []
    return [Command(re.sub(r"\s+# .*", "", line), None) for line in lines if line[:1] not in "#"]


def prose(page):
    return _BLOCK.sub("", PAGES[page])


def spans(page):
    """What stands between backquotes outside the blocks."""
    return [" ".join(span.replace(r"\|", "|").split())
            for span in re.findall(r"`([^`]+)`", prose(page))]
