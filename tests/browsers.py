"""Open a saved page in Chromium or in Firefox, through one small interface.

Playwright cannot drive a stock Firefox, so that one is driven over WebDriver BiDi directly.
"""

import base64
import itertools
import json
import re
import subprocess
import time
from contextlib import contextmanager

FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,  # so that none of its own services reaches the network
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}

# Firefox's BiDi cannot emulate a medium, so the style sheet's own conditions are switched instead.
SWITCH_MEDIA = """(dark, printed) => {
  for (const { media } of [...document.styleSheets].flatMap(sheet => [...sheet.cssRules])) {
    if (!media) continue;
    if (dark) media.mediaText = media.mediaText.replace("(prefers-color-scheme: dark)", "(min-width: 0px)");
    if (printed) media.mediaText = media.mediaText.replace("screen", "speech").replace("print", "all");
  }
}"""

# What a reader would lose: text cut off or pushed out of the page, and text too faint for its background (WCAG AA).
UNREADABLE = """(() => {
  const faults = [], width = document.documentElement.clientWidth;
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const luminance = colour => [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => {
    const value = channels(colour)[index] / 255;
    return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  }, 0);
  const background = element => {
    const colour = element ? getComputedStyle(element).backgroundColor : "rgb(255, 255, 255)";
    return channels(colour)[3] === 0 ? background(element.parentElement) : colour;
  };
  for (const element of document.querySelectorAll("main *")) {
    const text = [...element.childNodes].filter(node => node.nodeType === 3).map(node => node.data).join("").trim();
    const box = element.getBoundingClientRect();
    if (!text || !element.checkVisibility() || box.width <= 1) continue;
    if (box.right > width + 1 || box.left < -1) faults.push(`out of sight: ${text}`);
    if (element.closest("svg")) continue;
    const pair = [getComputedStyle(element).color, background(element)].map(colour => luminance(colour) + 0.05);
    if (Math.max(...pair) / Math.min(...pair) < 4.5) faults.push(`faint: ${text}`);
  }
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  return faults;
})()"""


class ChromiumTab:
    def __init__(self, page):
        self.page = page

    def open(self, path, width=1000, *, dark=False, printed=False):
        self.page.set_viewport_size({"width": width, "height": 900})
        self.page.emulate_media(media="print" if printed else "screen", color_scheme="dark" if dark else "light")
        self.page.goto(path.as_uri())

    def evaluate(self, expression):
        return self.page.evaluate(expression)

    def screenshot(self, path):
        self.page.screenshot(path=path, full_page=True)


class FirefoxTab:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def open(self, path, width=1000, *, dark=False, printed=False):
        self._send("browsingContext.setViewport", context=self._context, viewport={"width": width, "height": 900})
        self._send("browsingContext.navigate", context=self._context, url=path.as_uri(), wait="complete")
        self.evaluate(f"({SWITCH_MEDIA})({json.dumps(dark)}, {json.dumps(printed)})")

    def evaluate(self, expression):
        wrapped = f"JSON.stringify(({expression}) ?? null)"
        answer = self._send("script.evaluate", expression=wrapped, target={"context": self._context}, awaitPromise=True)
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def screenshot(self, path):
        image = self._send("browsingContext.captureScreenshot", context=self._context, origin="document")
        path.write_bytes(base64.b64decode(image["data"]))

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        answer = json.loads(self._socket.recv(timeout=120))
        assert answer["type"] == "success", answer
        return answer["result"]


@contextmanager
def start_firefox(program, profile):
    from websockets.sync.client import connect

    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in FIREFOX_PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    log = profile / "log.txt"
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            while not (address := re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            with connect(f"{address[0]}/session", max_size=None, proxy=None) as socket:
                yield FirefoxTab(socket)
        finally:
            process.terminate()
