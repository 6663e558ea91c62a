from ntm_nwb.report.recordings import Compared, render_recordings


def test_sizes_come_first_and_one_cause_is_told_once():
    page = render_recordings(
        [
            Compared("a", "lab/a", "a.html", "edges", {"rois": 9, "putative edges": 1}, ""),
            Compared("b", "lab/b", "b.html", "edges", {"units": 5, "putative edges": 2}, ""),
            *(Compared("c", "lab/c", "", name, {}, "it is cut") for name in ("edges", "topics")),
        ],
        [],
    )
    assert "Analyses finished: 2 of 4." in page
    assert page.count("it is cut") == 1
    assert page.index(">units<") < page.index(">putative edges<") < page.index("it is cut")
