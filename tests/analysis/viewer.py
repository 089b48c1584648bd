"""Drives gtview's page in a real Chromium, with the mouse and keys that a user has."""
import json
import shutil
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from tools import ROOT, run

pytest.importorskip("selenium", reason="Selenium is not installed")
sys.path.append(str(ROOT / "scripts/lib"))
import browser  # noqa: E402
from selenium.webdriver import ActionChains  # noqa: E402
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

NEXT_FRAMES = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"

# The share of a part of a canvas that each tone has.
TONE_SHARES = """
const [id, left, top, width, height, tones] = arguments;
const copy = new OffscreenCanvas(width, height).getContext('2d');
copy.drawImage(document.getElementById(id), -left, -top);
const { data } = copy.getImageData(0, 0, width, height);
const counts = {};
for (let i = 0; i < data.length; i += 4) {
  const colour = '#' + (data[i] << 16 | data[i + 1] << 8 | data[i + 2]).toString(16).padStart(6, 0);
  counts[colour] = (counts[colour] ?? 0) + 4 / data.length;
}
const style = getComputedStyle(document.documentElement);
return tones.map((tone) => counts[style.getPropertyValue('--' + tone).trim()] ?? 0);
"""


class Page:
    def __init__(self, driver):
        self.driver, self.files = driver, set()
        for log in ("browser", "performance"):
            driver.get_log(log)

    def open(self, path, fragment=""):
        """Returns whether the page came up."""
        address = Path(path).resolve().as_uri()
        self.files.add(address)
        return browser.load(self.driver, f"{address}#{fragment}") > 0

    def show(self, timeline, fragment="", *flags):
        run("gtview", timeline, "-o", "job.html", *flags)
        assert self.open("job.html", fragment), self.text("#trouble")

    def timeline(self, start, end, more=""):
        assert self.open("job.html", f"view=timeline&ns={start},{end}&{more}")

    def check_silence(self):
        """No message on the console, and no request but for the files that were opened."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.driver.get_log("performance")]
        asked = {event["params"]["request"]["url"] for event in events
                 if event["method"] == "Network.requestWillBeSent"}
        assert self.driver.get_log("browser") == []
        assert asked - {"data:,"} == self.files

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def facts(self, holder="#details"):
        return dict(zip(self.texts(f"{holder} dt"), self.texts(f"{holder} dd")))

    def until(self, holds):
        return WebDriverWait(self.driver, 30, poll_frequency=0.02).until(lambda _: holds())

    def settle(self):
        self.driver.execute_async_script(NEXT_FRAMES)

    def fragment(self):
        return dict(parse_qsl(urlsplit(self.driver.current_url).fragment, keep_blank_values=True))

    def stretch(self):
        return tuple(int(time) for time in self.fragment().get("ns", "0,0").split(","))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def mouse(self, kind, x, y, **more):
        browser.command(self.driver, "Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def drag(self, start, end, **more):
        self.mouse("mousePressed", *start, button="left", clickCount=1, **more)
        self.mouse("mouseMoved", *end, button="left", **more)
        self.mouse("mouseReleased", *end, button="left", clickCount=1, **more)
        self.settle()

    def click(self, point):
        self.drag(point, point)

    def hover(self, point):
        self.mouse("mouseMoved", *point)
        self.settle()
        return self.text("#tip strong"), self.facts("#tip")

    def box(self, selector, text=None):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".find((e) => arguments[1] === null || e.textContent === arguments[1])"
            "?.getBoundingClientRect().toJSON()", selector, text)

    def point(self, rank, time, row=None):
        """On the timeline: in the rank's first row, or the one of that name."""
        self.until(lambda: self.box('#rows[aria-busy="false"]'))
        label, plot = self.box(f'#labels [data-rank="{rank}"]', row), self.box("#plot")
        start, end = self.stretch()
        return (plot["left"] + (time - start) / (end - start) * plot["width"],
                label["top"] + label["height"] / 2)

    def shares(self, rank, start, end, *tones, row=None):
        """Of the pixels of that stretch of a row."""
        label, plot = self.box(f'#labels [data-rank="{rank}"]', row), self.box("#plot")
        left, right = (round(self.point(rank, time)[0] - plot["left"]) for time in (start, end))
        return self.shares_in("plot", left, label["top"] - plot["top"], right - left,
                              label["height"], *tones)

    def shares_in(self, canvas, left, top, width, height, *tones):
        return self.driver.execute_script(TONE_SHARES, canvas,
                                          *map(round, (left, top, width, height)), tones)

    def totals(self):
        """The table of totals, in the order of TOTALS."""
        if not self.find("#all-totals").get_attribute("open"):
            self.find("#all-totals summary").click()
        return self.until(lambda: self.driver.execute_script("""
            return [...document.querySelectorAll('#totals tr')].slice(1).map((row) =>
              [...row.cells].map((cell, i) => i === 1 ? cell.textContent
                : parseInt(cell.querySelector('data')?.value ?? cell.textContent)))"""))


TOTALS = ["rank", "host", "gpu", "window_ns", "gpu_busy_ns", "gpu_idle_ns", "gpu_unknown_ns",
          "idle_in_mpi_wait_ns", "mpi_ns", "mpi_wait_ns"]


def start_browser():
    if not browser.find_chromium() or not shutil.which("chromedriver"):
        pytest.skip("Chromium or its driver is not installed")
    return browser.start()
