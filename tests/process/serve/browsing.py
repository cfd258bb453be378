"""Headless Chromium, and what a visitor sees in it."""

import os

import pytest
from support import need, wait_until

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

    def open(self, server, state="running"):
        self.browser.get(server.url)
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
