from xml.etree import ElementTree

import numpy as np

from simgen.report.document import Images, Plot, Report, Section, Table
from simgen.report.page import render_page, write_report
from simgen.report.plots import histograms, new_figure, to_svg

NAME = "_<img src=x onerror=alert(1)> $\\nope{$ {{7*7}} & 歯車"


def figure():
    figure, (left, right) = new_figure(2)
    histograms(left, {NAME: np.array([1, 2, 3, np.inf])})
    right.bar([NAME[28:38], "b"], [1, 1000])
    right.set(yscale="log")
    return figure


def report():
    rows = [{"Part": NAME, "Error, mm": 1234.56}, {"Part": "nut", "Count": 3}]
    blocks = [
        NAME,
        Table(rows, NAME),
        Table([{"Part": "folded away"}], "All", folded=True),
        Plot(figure(), NAME),
        Images({NAME: np.zeros((4, 6, 3), np.uint8)}),
    ]
    return Report(NAME, NAME, [Section(NAME, blocks)], {NAME: 0.5}, [NAME], {NAME: NAME})


def test_the_page_is_one_file_and_names_stay_text(tmp_path, open_page):
    page = open_page(write_report(tmp_path / "new", report(), {"a": 1}))
    assert page.title() == page.inner_text("h1") == page.inner_text("td") == NAME
    loaded = page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth > 0)")
    assert loaded == [True, True]
    assert not page.get_by_text("folded away").is_visible()
    page.click("summary")
    assert page.get_by_text("folded away").is_visible()


def test_labels_in_plots_stay_text():
    texts = {text.strip() for text in ElementTree.fromstring(to_svg(figure())).itertext()}
    assert {f"{NAME}: mean 2.00", NAME[28:38].strip(), "100"} <= texts


def test_the_same_report_gives_the_same_page():
    assert render_page(report()) == render_page(report())


def test_the_terminal_gets_aligned_tables_and_no_control_codes():
    rows = [{"Part": "a\x1b[2J", "mm": 1234.56}, {"Part": "nut", "mm": None}]
    blocks = [Table(rows), Table([{"Part": "folded away"}], folded=True)]
    text = Report("Title", "Good.", [Section("Parts", blocks)]).to_text()
    assert text.splitlines()[-3:] == ["Part        mm", "a?[2J  1,234.6", "nut          –"]
