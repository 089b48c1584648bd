"""Measures pages of gtview in Chromium, for scripts/bench: page_speed.py PAGE..."""
import sys
from pathlib import Path
from statistics import median

from selenium.webdriver.chrome.webdriver import WebDriver

import browser

LOADS, PAN_SECONDS = 3, 2
ALL_OPEN = "view=timeline&open=0-99999999"

# A key with every frame, to and fro. Calls back with the frames a second in which the picture
# really changed.
PAN = """
const [seconds, zoomSteps, done] = arguments;
const press = (key) => dispatchEvent(new KeyboardEvent('keydown', { key }));
for (let i = 0; i < zoomSteps; i++) press('w');
const pen = document.getElementById('plot').getContext('2d');
let [frames, drawn, start] = [0, 0, 0];
pen.putImageData = (...words) => {
  drawn++;
  CanvasRenderingContext2D.prototype.putImageData.apply(pen, words);
};
const frame = (now) => {
  start ||= now;
  if (now - start >= 1000 * seconds) return done(1000 * Math.min(drawn, frames) / (now - start));
  press(frames++ % 2 ? 'a' : 'd');
  requestAnimationFrame(frame);
};
requestAnimationFrame(frame);
"""


def seconds_to_load(driver: WebDriver, address: str) -> float:
    times = [browser.load(driver, address) for _ in range(LOADS)]
    if min(times) < 0:
        sys.exit(f"page_speed.py: {address} did not come up")
    return median(times) / 1000


def slowest_pan(driver: WebDriver, address: str) -> float:
    """At 70% of the window, and at about a tenth, a hundredth and so on of that."""
    rates = []
    for zoom_steps in (1, 7, 13, 20, 26):
        browser.load(driver, address)
        rates.append(float(driver.execute_async_script(PAN, PAN_SECONDS, zoom_steps)))
    return min(rates)


def main() -> None:
    driver = browser.start()
    try:
        for path in map(Path, sys.argv[1:]):
            address = path.resolve().as_uri()
            timeline = f"{address}#{ALL_OPEN}"
            closed = f"{address}#view=timeline&open="
            print(f"{path}: {path.stat().st_size / 1e6:.1f} MB; interactive after "
                  f"{seconds_to_load(driver, address):.2f} s, or on the timeline "
                  f"{seconds_to_load(driver, timeline):.2f} s; pans at "
                  f"{min(slowest_pan(driver, view) for view in (timeline, closed)):.0f} frames a "
                  "second at the least")
    finally:
        driver.quit()


if __name__ == "__main__":
    main()
