"""The manual as a site: pip install -e ".[docs]" && sphinx-build -W docs site"""

import sys
from importlib import metadata
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "reference"))

# The order of the pages is kept here, so that the pages themselves stay plain Markdown.
CONTENTS = {
    "Tutorials": "tutorials/lab tutorials/dandi tutorials/*",
    "Analyses": "topics connectivity reduce report pipelines scale",
    "Methods": "methods/topics words methods/synapses methods/netrate methods/*",
    "Data": "nwb sortings nifti dandi events result-files",
    "Extending": "plugins plugins/*",
    "Reference": "reference/* benchmarks",
}

project = "ntm_nwb"
release = metadata.version(project)
extensions = ["myst_parser", "generate"]
myst_heading_anchors = 4
smartquotes = False  # they would turn -- into a dash
highlight_language = "none"

html_theme = "furo"  # which loads nothing from another host
html_title = f"{project} {release}"
html_static_path = ["reference/tables.css"]
html_css_files = ["tables.css"]
html_copy_source = html_show_copyright = html_show_sphinx = html_use_index = False


def add_contents(app, page, source):
    if page == "index":
        for caption, pages in CONTENTS.items():
            lines = [
                "",
                "```{toctree}",
                ":hidden:",
                ":glob:",
                f":caption: {caption}",
                *pages.split(),
                "```",
            ]
            source[0] += "\n".join(lines) + "\n"


def setup(app):
    app.connect("source-read", add_contents)
