"""`tunectl show` and `tunectl report`."""

import json
import re
import shutil
from html.parser import HTMLParser

import pytest

from harness import Mode, by_block, scripted
from harness.whole import ranged

MARKUP = "<script>document.title='ran'</script>\"'><img src=x>&amp;\x1b[2J"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]


@pytest.fixture
def result(daemon):
    times = by_block({64: 10000, 256: 20000}, 40000)
    request = scripted(times, by_block({128: Mode.ONE_WRONG}))
    request["launch"]["carveout"] = [0, 100]
    return daemon.tune(request, "--exhaustive")


@pytest.fixture
def marked_up(site, daemon, result):
    """A daemon whose one result has markup in every text that a user or a compiler can write."""
    head, record, end = map(json.loads, daemon.tunectl("export").stdout.splitlines())
    stored = record["result"]
    stored.update(kernel=MARKUP * 3, why=MARKUP, warnings=[MARKUP], problem={MARKUP: 1})
    for index, candidate in enumerate([stored["best"], *stored["candidates"]]):
        candidate["parameters"][MARKUP] = f"{MARKUP}{index % 2}"
        candidate["reason" if candidate.get("status", "ok") != "ok" else "limiter"] = MARKUP
    other = site.daemon()
    other.tunectl("import", "-", input="".join(json.dumps(x) + "\n" for x in (head, record, end)))
    return other


def chart(text, name):
    rows = text.split(f"Best time by {name}\n")[1].split("\n\n")[0].splitlines()
    return {row.split()[0]: row for row in rows if "█" in row}


def test_show_draws_time_against_each_parameter(daemon, result):
    text = daemon.tunectl("show", result["id"][:4]).stdout
    rows = chart(text, "block")
    assert list(rows) == ["32", "64", "256"]
    assert rows["32"].count("█") > rows["256"].count("█") > rows["64"].count("█") > 0
    assert "best" in rows["64"] and "baseline" in rows["32"]
    assert "1 value never worked (wrong_result): 128\n" in text
    assert {"0%", "100%"} <= set(chart(text, "carveout"))
    assert result["why"] in text and "Time: " in text


def test_show_joins_many_values_and_fits_a_narrow_terminal(daemon):
    result = daemon.tune(scripted("10000 + 50 * block", blocks=range(8, 513, 8)), "--exhaustive")
    rows = chart(daemon.tunectl("show", result["id"], env={"COLUMNS": 60}).stdout, "block")
    assert list(rows)[:2] == ["8…16", "24…32"] and len(rows) == 32
    assert max(map(len, rows.values())) <= 60


def test_show_gives_the_stored_result_its_request_and_its_candidates(daemon, result):
    shown = daemon.json("show", result["id"])
    assert (shown["best"], shown["candidates"]) == (result["best"], result["candidates"])
    assert daemon.json("show", result["id"], "--request")["parameters"]["block"][0] == 32
    listed = daemon.tunectl("show", result["id"], "--candidates").stdout.split("STATUS")[1]
    blocks = re.findall(r"^block=(\d+)", listed, re.MULTILINE)
    assert (blocks[0], blocks[-1], len(blocks)) == ("64", "128", len(result["candidates"]))


def test_show_keeps_control_characters_from_the_terminal(marked_up, result):
    for flags in ([], ["--candidates"]):
        text = marked_up.tunectl("show", result["id"], *flags).stdout
        assert "\x1b" not in text and "\\x1b[2J" in text


def test_report_holds_each_chart_and_loads_nothing(site, daemon, result):
    daemon.tune(scripted(n=2048))
    assert daemon.json("report", "-o", "page.html")["results"] == 2
    assert len(Page((site.path / "page.html").read_text()).all("section")) == 2

    html = daemon.tunectl("report", result["id"]).stdout
    page = Page(html)
    for words in ("× faster", "carveout against block", "against occupancy", "wrong_result"):
        assert words in page.text
    winners = [cell for cell in page.all("td") if "winner" in cell.get("class", "")]
    assert [cell["title"][:8] for cell in winners] == ["block=64"]
    assert {dot["class"] for dot in page.all("circle")} == {"", "winner", "baseline"}
    assert not re.search(r"src=|url\(|<link|<script|https?:", html)


def assert_only_text(html):
    page = Page(html)
    assert not page.all("script") and not page.all("img")
    assert page.text.count(MARKUP.replace("\x1b", "\\x1b")) >= 8
    assert all(set(cell) <= {"title", "class"} for cell in page.all("td") + page.all("tr"))


def test_names_and_logs_stay_text_in_a_report(marked_up):
    assert_only_text(marked_up.tunectl("report").stdout)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_names_and_logs_stay_text_in_a_browser(site, marked_up):
    marked_up.tunectl("report", "--output", "page.html")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={site.path}/browser"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    dom = site.run(["chromium", *flags, *offline, "--dump-dom", site.path / "page.html"]).stdout
    assert "<title>gpu-tuned report</title>" in dom
    assert_only_text(dom)


def test_what_is_not_there_is_an_error_and_writes_no_page(site, daemon):
    assert "no result" in daemon.tunectl("report", "-o", "page.html", status=1).stderr
    assert "ffff" in daemon.tunectl("report", "ffff", "-o", "page.html", status=None).stderr
    assert daemon.tunectl("show", "ffff", status=None).returncode in (1, 2)
    assert not (site.path / "page.html").exists()


def test_a_range_shows_its_table_and_says_which_size_the_charts_are_of(daemon):
    request = ranged(sizes=[100, 101, 9000], constraints=["block != 32 or n % 2 < 1"])
    shown = daemon.tunectl("show", daemon.tune(request)["id"]).stdout
    page = daemon.tunectl("report").stdout
    assert "<td>n=100<td>block=32<td>((n % 2) &#60; 1)\n<tr><td>or else<td>block=256" in page
    for text in shown, page:
        assert "best single configuration is block=64" in text
        assert text.index("is of n=9000 alone") < text.index("Best time by block")
