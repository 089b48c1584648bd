"""Opens gtview's pages in a real Chromium, for the tests and the benchmark."""
import os
import shutil
from typing import Any, Optional

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling"]

# Calls back with the milliseconds since the page was asked for.
_UNTIL_INTERACTIVE = """
const done = arguments[0];
const look = () => {
  if (performance.getEntriesByName('interactive').length) {
    requestAnimationFrame(() => done(performance.now()));
  } else if (document.getElementById('trouble').textContent.includes('cannot')) {
    done(-1);
  } else {
    setTimeout(look, 5);
  }
};
look();
"""


def find_chromium() -> Optional[str]:
    return shutil.which("chromium") or shutil.which("chromium-browser")


def start(width: int = 1440, height: int = 900, scale: float = 1) -> WebDriver:
    """The driver is named, so that Selenium never fetches one."""
    options = Options()
    options.binary_location = find_chromium() or "chromium"
    for flag in FLAGS + [f"--force-device-scale-factor={scale}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = Service(shutil.which("chromedriver") or "chromedriver")
    driver = WebDriver(options=options, service=service)
    command(driver, "Emulation.setDeviceMetricsOverride",
            width=width, height=height, deviceScaleFactor=scale, mobile=False)
    driver.set_script_timeout(120)
    return driver


def command(driver: WebDriver, name: str, **parameters: Any) -> Any:
    """One of the DevTools protocol."""
    return driver.execute_cdp_cmd(name, parameters)


def load(driver: WebDriver, address: str) -> float:
    """Returns the milliseconds until the page could be used, or -1 if it gave up."""
    driver.get("about:blank")
    driver.get(address)
    return float(driver.execute_async_script(_UNTIL_INTERACTIVE))
