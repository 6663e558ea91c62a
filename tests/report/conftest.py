import base64
import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import ntm_nwb as ntm
from modalities import three_modalities
from ntm_nwb.sources.arrays import ARRAY_TABLE


class Page(HTMLParser):
    """A report as a reader's browser would take it."""

    def __init__(self, html):
        super().__init__()
        self.html, self.text, self.tags = html, "", []
        self.feed(html)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += "" if self.lasttag == "style" else data

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]

    @property
    def figures(self):
        """Each figure's SVG, by name."""
        drawn = (ElementTree.fromstring(_content(source)) for source in self.values("src"))
        return dict(zip(self.values("data-name"), drawn, strict=True))

    def table(self, name, **options):
        (address,) = [attrs["href"] for _, attrs in self.tags if attrs.get("download") == name]
        return pd.read_csv(io.BytesIO(_content(address)), **options)


def _content(address):
    return base64.b64decode(address.partition(";base64,")[2])


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    def write(results):
        path = ntm.write_report(results, tmp_path_factory.mktemp("report") / "page.html")
        return Page(path.read_text(encoding="utf-8"))

    return write


@pytest.fixture(scope="session")
def simulation():
    return ntm.simulate.sparse_noise(windows=3000)


@pytest.fixture(scope="session")
def demo(simulation):
    result = ntm.topics(simulation.recording, windows="sparse_noise", label="x,y", runs=4, fdr=0.02)
    return result.merge(ntm.simulate.compare(simulation.truth, result))


@pytest.fixture(scope="session")
def demo_page(report, demo):
    return report(demo)


@pytest.fixture(scope="session")
def one_field(demo):
    """A single topic with a field, and an unreliable one, for tests that draw many pages."""
    topic = demo["planted_topic"].sel(group="black only").item()
    result = demo.isel(topic=[topic, -1]).copy(deep=True)
    result["reliable"].values[:] = True, False
    return result


@pytest.fixture(scope="session")
def labelled():
    """One group that follows every kind of label. The first topic is that group."""
    rng = np.random.default_rng(0)
    on = rng.random(1500) < 0.2
    counts = rng.poisson(1 + 4 * on[:, None] * (np.arange(30) < 8))
    labels = {
        "stimulus": np.where(on, "dots", rng.choice(["bars", "blank"], len(on))),
        "speed": rng.random(len(on)) + on,
        "direction": np.where(on, 90, rng.choice([0, 180, 270], len(on))),
        "level": rng.integers(4, size=len(on)) + on,
        "side": rng.integers(2, size=len(on)),
    }
    recording = ntm.open(counts, step=0.1, labels=labels)
    joint = ["level,stimulus,side", "speed,level,direction"]
    specs = ["stimulus", "speed", "direction", "level", "side", *joint]
    return ntm.topics(recording, windows=ARRAY_TABLE, label=specs, runs=2).isel(topic=[0])


@pytest.fixture(scope="session")
def three_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("modalities") / "three.nwb"
    three_modalities(path)
    return path


@pytest.fixture(scope="session")
def mixed(three_file):
    return ntm.topics(three_file, words=["rate", "lfp", "calcium"], runs=2).isel(topic=[0])
