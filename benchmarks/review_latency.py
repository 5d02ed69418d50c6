"""Time from Enter until the rating is confirmed and the next item plays: python benchmarks/review_latency.py MANIFEST

The manifest's own labels, from 0 to 100, are typed as the answers, so the model retrains throughout.
"""

import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import weakspeech as ws
from weakspeech.reviewing.choose_form import FormOptions
from weakspeech.reviewing.serve import open_session, serving

ANSWERS = 50
LISTENING_MS = 1500
STOPWATCH = """
window.delays = [];
let pressed = 0;
addEventListener("keydown", (event) => event.key === "Enter" && (pressed = event.timeStamp), true);
const play = HTMLMediaElement.prototype.play;
HTMLMediaElement.prototype.play = async function () {
  const isConfirmed = pressed && !document.getElementById("number").value;
  await play.call(this);
  if (isConfirmed) delays.push(performance.now() - pressed), (pressed = 0);
};
"""


def main(manifest: str) -> None:
    rated = ws.read(manifest)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        unrated = rated.with_labels(np.full(len(rated), np.nan))
        session = open_session(unrated, Path(folder, "review.csv"), None, "A", FormOptions(), ws.Config())
        quiet = ["--disable-gpu", "--disable-background-networking"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.add_init_script(STOPWATCH)
        with serving(session, socket.create_server(("127.0.0.1", 0))) as (address, _):
            page.goto(address)
            page.wait_for_selector("#player[aria-busy=false]")
            page.keyboard.press("Space")
            for _ in range(ANSWERS):
                page.wait_for_timeout(LISTENING_MS)
                page.keyboard.type(f"{rated.clips.label[session._main[0].clips[0]]:.0f}\n")
            page.wait_for_timeout(LISTENING_MS)
            delays = page.evaluate("delays")
    middle, most, worst = np.percentile(delays, [50, 90, 100])
    print(f"{len(delays)} answers: median {middle:.0f} ms, 90th centile {most:.0f} ms, slowest {worst:.0f} ms")
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main(sys.argv[1])
