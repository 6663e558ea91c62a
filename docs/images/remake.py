"""Remake the pictures from simulated data: python docs/images/remake.py

It needs the extra dev, and Chromium on the PATH.
"""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path

import xarray as xr
from PIL import Image
from playwright.sync_api import sync_playwright

import ntm_nwb as ntm

HERE = Path(__file__).parent
WIDTH = 1180
CARD = "#r1-topic-0"


def picture(report: Path) -> Image.Image:
    """The findings, with one topic's card right below them."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 2000}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        page.add_style_tag(content=f"article > section:not(.findings, {CARD}) {{ display: none }}")
        box = page.locator(CARD).bounding_box()
        assert box
        clip = {"x": 0, "y": 24, "width": WIDTH, "height": box["y"] + box["height"]}
        return Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB")


def figure(result: xr.Dataset, name: str) -> Image.Image:
    ntm.plot(result)[name].savefig(file := io.BytesIO(), dpi=130)
    return Image.open(file).convert("RGB")


def save(image: Image.Image, name: str) -> None:
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=5).save(HERE / name, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["ntm", "demo", folder], check=True)
        save(picture(Path(folder, "demo.ntm.html")), "report.png")
    network = ntm.simulate.synaptic_network(units=36, slow=0.1, seed=1)
    save(figure(ntm.connectivity(network.recording), "evidence"), "evidence.png")
