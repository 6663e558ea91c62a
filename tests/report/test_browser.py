"""Each kind of report in Chromium. But for the demo, the latest release stored the results."""

import os
import shutil

import pytest
import xarray as xr

import ntm_nwb as ntm
from ntm_nwb.report.recordings import Compared, render_recordings
from ntm_nwb.simulate import Simulation
from releases import MARKUP, archives, session, unpack

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")

LAPTOP, PAPER = 1280, 688  # px; the second is A4 within its margins
KINDS = ["topics", "synapses", "netrate", "pca", "pivae", "network", "tlsa"]
# What juts out of the page, or is hidden in a box that scrolls sideways.
TOO_WIDE = """() => [...document.querySelectorAll("html, body *")]
    .filter(one => one.getBoundingClientRect().right > innerWidth + 1
        || (one.matches(".scroll, html") && one.scrollWidth > one.clientWidth + 1))
    .map(one => one.outerHTML.slice(0, 120))"""
BROKEN_IMAGES = """async () => {
    const states = await Promise.allSettled([...document.images].map(one => one.decode()));
    return [...document.images].filter((_, n) => states[n].reason).map(one => one.alt);
}"""
DEAD_LINKS = """() => [...document.querySelectorAll("a[href^='#']")]
    .map(one => one.hash.slice(1)).filter(id => !document.getElementById(id))"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


def index_page(folder):
    """Of three recordings and a damaged file."""
    mark = MARKUP if os.name != "nt" else "&amp;"  # which a file name can hold
    (folder / "in").mkdir()
    (folder / "in" / f"damaged{mark}.nwb").write_bytes(b"no HDF5")
    for seed in range(3):
        trains, trials = session(30, seed)
        simulation = Simulation(trains, 30.0, xr.Dataset(), tables={"trials": trials})
        simulation.save(folder / "in" / f"{mark}{seed}.nwb")
    keys = f'run = "reduce"\nname = "{MARKUP}"\nwindows = "trials"\ncomponents = 1'
    (folder / "p.toml").write_text(f"[[analysis]]\n{keys}", encoding="utf-8")
    table = ntm.run(folder / "p.toml", folder / "in", folder / "out", jobs=1)
    assert sorted(table["status"]) == ["done", "done", "done", "failed"]
    return folder / "out" / "index.html"


def wide_index_page(folder):
    """With names as long as those in an archive, and many labels."""
    name = f"sub-699733573_ses-715093703_behavior+ecephys{MARKUP}"
    labels = [f"tuned to stimulus_condition_{n}" for n in range(7)]
    summaries = ({"units": 1234} | dict.fromkeys(labels, count) for count in (10, 11, 12))
    compared = [Compared(name, name, "a.html", "topics", summary, "") for summary in summaries]
    page = render_recordings(compared, [])
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


@pytest.fixture(scope="module", params=[*KINDS, "demo", "transforms", "index", "wide_index"])
def path(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp(request.param)
    if kind.endswith("index"):
        return index_page(folder) if kind == "index" else wide_index_page(folder)
    unpack(archives()[-1], folder)
    if kind == "demo":
        results = {MARKUP: request.getfixturevalue("demo")}
    elif kind == "transforms":
        results = {one: ntm.load(folder / f"{one}.nwb")["applied"] for one in ("topics", "pca")}
    else:
        results = {f"{kind}{MARKUP}": ntm.load(folder / f"{kind}.nwb")["fitted"]}
    return ntm.write_report(results, folder / "page.html")


@pytest.fixture(scope="module")
def opened(browser, path):
    """The page, and whatever it logged, threw or asked for."""
    page, events = browser.new_page(offline=True), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on(
        "request", lambda request: request.url.startswith("data:") or events.append(request.url)
    )
    page.goto(path.as_uri())
    yield page, events
    page.close()


def test_loads_whole_with_no_error_and_no_request(opened):
    page, events = opened
    assert page.locator("img").count() and page.evaluate(BROKEN_IMAGES) == []
    assert page.evaluate(DEAD_LINKS) == []
    assert events == [page.url]


def test_markup_is_shown_as_text(opened):
    page = opened[0]
    assert MARKUP in page.locator("main").text_content()
    assert page.locator("s, script").count() == 0


@pytest.mark.parametrize(("media", "width"), [("screen", LAPTOP), ("print", PAPER)])
def test_nothing_is_cut_off(opened, media, width):
    page = opened[0]
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate(TOO_WIDE) == []
