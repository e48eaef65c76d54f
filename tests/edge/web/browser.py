"""Headless Chromium, driven as a person would: by the words on the screen."""

import os
import shutil

import pytest

PHONE, DESKTOP = (390, 844), (1280, 860)
PATIENCE_S = 40

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars"
)


class Browser:
    def __init__(self):
        webdriver = pytest.importorskip("selenium.webdriver")
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not (chromium and driver):
            pytest.skip("Debian's chromium and chromium-driver are not installed")
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        for flag in [*_FLAGS.split(), *["--no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(driver))

    def screen(self, size, theme="light", scale=1):
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": scale, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def open(self, url):
        self.driver.get(url)

    def script(self, text, *values):
        return self.driver.execute_script(text, *values)

    def until(self, condition, what):
        from selenium.common import WebDriverException
        from selenium.webdriver.support.wait import WebDriverWait

        try:
            return WebDriverWait(self.driver, PATIENCE_S, 0.05, [WebDriverException]).until(lambda _: condition())
        except WebDriverException:
            raise AssertionError(f"Waited in vain for {what}. The page says:\n{self.text}") from None

    @property
    def text(self):
        return self.script("return document.body.innerText")

    def see(self, words):
        self.until(lambda: words in self.text, words)

    def find(self, selector, words):
        """The first that is shown, and has these words as its label."""
        search = """return [...document.querySelectorAll(arguments[0])].find((each) => each.checkVisibility() &&
            (each.ariaLabel === arguments[1] || each.innerText.trim().startsWith(arguments[1])))"""
        return self.until(lambda: self.script(search, selector, words), words)

    def press(self, words):
        def click():
            control = self.find("a, button, summary, label", words)
            self.script("arguments[0].scrollIntoView({block: 'center'})", control)
            control.click()
            return True

        self.until(click, words)  # a live part may be drawn anew in between

    def field(self, label):
        return self.script("return arguments[0].control", self.find("label[for]", label))

    def type(self, label, text):
        field = self.field(label)
        if field.tag_name != "select" and field.get_attribute("type") != "file":
            field.clear()
        field.send_keys(text)

    def script_errors(self):
        """Broken scripts, and whatever the content policy has stopped."""
        return [line["message"] for line in self.driver.get_log("browser") if line["source"] != "network"]
