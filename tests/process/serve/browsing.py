"""Headless Chromium, and what a visitor sees in it."""

import json
import os

import pytest
from support import need, wait_until

ENTER, TAB, LEFT, DOWN = "\ue007", "\ue004", "\ue012", "\ue015"

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--window-size=1400,1200"]

READ_TABLE = """
const titles = [...document.querySelectorAll(`#${arguments[0]} th`)].map((th) => th.textContent);
return [...document.querySelectorAll(`#${arguments[0]} tbody tr`)].map((row) =>
  Object.fromEntries([...row.cells].map((cell, index) => [titles[index], cell.textContent])));
"""


def start_browser(profile):
    webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(need("chromedriver"))
    return webdriver.Chrome(service=service, options=options)


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.script = browser.execute_script

    def open(self, server, state="running", query=""):
        self.browser.get(server.url + query)
        self.wait_for_text("#state", state)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".map((element) => element.textContent)", selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def wait_for_text(self, selector, text):
        wait_until(lambda: text in self.text(selector), f"'{text}' in {selector}")

    def table(self, name):
        return self.script(READ_TABLE, name)

    def column(self, table, title):
        return [row[title] for row in self.table(table)]

    def wait_for_column(self, table, title, cells):
        wait_until(lambda: self.column(table, title) == cells, f"{cells} under {title} of {table}")

    def tooltip(self, chart):
        return self.texts(f"#{chart} .tooltip:not([hidden]) :is(strong, span)")

    def console(self):
        return [entry["message"] for entry in self.browser.get_log("browser")]

    def click(self, selector):
        self.script("document.querySelector(arguments[0]).click()", selector)

    def click_row(self, table, start):
        """Opens the row whose name starts so."""
        wait_until(lambda: self.script("""
            const name = [...document.querySelectorAll(`#${arguments[0]} td button`)]
              .find(({textContent}) => textContent.startsWith(arguments[1]));
            name?.click();
            return Boolean(name);""", table, start), f"the row {start} of {table}")

    def choose(self, selector, start):
        """Picks the option whose text starts so."""
        self.script("""
            const select = document.querySelector(arguments[0]);
            select.value = [...select].find(({text}) => text.startsWith(arguments[1])).value;
            select.dispatchEvent(new Event('change'));""", selector, start)

    def box(self, selector):
        """Scrolls it into view, and returns its place in the window."""
        return self.script("""
            const element = document.querySelector(arguments[0]);
            element.scrollIntoView({block: 'center'});
            return element.getBoundingClientRect().toJSON();""", selector)

    def top(self, selector):
        return self.find(selector).rect["y"]

    def timeline_answer(self, act):
        """What the server next says to the timeline, unless that only follows."""
        self.script("""
            window.usualFetch ??= fetch;
            window.answer = null;
            window.fetch = async (path, options) => {
              const response = await usualFetch(path, options);
              if (/timeline(?!.*leader)/.test(path)) answer = await response.clone().json();
              return response;
            };""")
        act()
        return wait_until(lambda: self.script("return answer"), "the timeline's answer")

    def is_painted(self, row, share):
        """Whether the timeline has more than a grid line there; rows count from the last."""
        return self.script("""
            const canvas = document.querySelector('canvas');
            const x = 170 + arguments[1] * (canvas.width - 170);
            const y = canvas.height + 21 * arguments[0] + 2;
            const {data} = canvas.getContext('2d').getImageData(x, y, 40, 1);
            return data.filter((alpha, at) => at % 4 === 3 && alpha > 0).length > 4;""", row, share)

    def drag(self, from_x, to_x, y):
        for kind, x in ("mousePressed", from_x), ("mouseMoved", to_x), ("mouseReleased", to_x):
            self.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {
                "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1})

    def tap(self, x, y):
        for kind, points in ("touchStart", [{"x": x, "y": y}]), ("touchEnd", []):
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent",
                                         {"type": kind, "touchPoints": points})

    def download(self, button, folder):
        """The complete events of the trace that the button saves."""
        folder.mkdir()
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior",
                                     {"behavior": "allow", "downloadPath": str(folder)})
        self.find(button).send_keys(ENTER)
        file = folder / "telem-trace.json"
        wait_until(lambda: list(folder.iterdir()) == [file] and file.stat().st_size, "the download")
        return [event for event in json.loads(file.read_text())["traceEvents"]
                if event["ph"] == "X"]
