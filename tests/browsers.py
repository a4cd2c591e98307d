"""Two browsers, at the widths of a phone and of a desk."""

import os
import shutil

import pytest
from selenium import webdriver


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu no-first-run disable-background-networking disable-component-update disable-sync"
    flags += " disable-quic disable-features=BackForwardCache"
    for flag in [*flags.split(), *["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.enable_bidi = True
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = shutil.which("firefox-esr"), True
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("browser.sessionhistory.max_total_viewers", 0)
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


@pytest.fixture(scope="module", params=[chromium, firefox])
def driver(request):
    programs = ("chromium", "chromedriver") if request.param is chromium else ("firefox-esr", "geckodriver")
    if not all(map(shutil.which, programs)):
        pytest.skip(f"needs {' and '.join(programs)} on the PATH")
    with request.param() as driver:
        yield driver


class Reader:
    def __init__(self, driver, width):
        self.driver, self.width, self.js = driver, width, driver.execute_script
        driver.browsing_context.set_viewport(driver.current_window_handle, {"width": width, "height": 800})

    def open(self, page, ready="h1"):
        self.driver.get("about:blank")
        self.driver.get(page if isinstance(page, str) else page.as_uri())
        self.wait(lambda: self.all(ready))

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.driver, 30, 0.02).until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def each(self, selector, expression):
        return self.js(f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def touch(self, element, x, y, rise=0):
        """A finger lands at a share of the element's size, and moves up by `rise` pixels."""
        self.js("arguments[0].scrollIntoView({block: 'center'})", element)
        box = self.js("return arguments[0].getBoundingClientRect().toJSON()", element)
        x, y = round(box["x"] + x * box["width"]), round(box["y"] + y * box["height"])
        moves = [{"type": "pointerMove", "x": x, "y": y - up, "duration": 30} for up in range(20, rise, 20)]
        path = [{"type": "pointerMove", "x": x, "y": y}, {"type": "pointerDown", "button": 0}, *moves]
        finger = {"type": "pointer", "id": "finger", "parameters": {"pointerType": "touch"}}
        self.driver.execute("actions", {"actions": [finger | {"actions": [*path, {"type": "pointerUp", "button": 0}]}]})

    def fits(self):
        return self.js("return document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(params=[390, 1280])
def reader(driver, request):
    return Reader(driver, request.param)
