"""The report as Chromium shows it: on a phone and a desktop, by keyboard, in the dark and on paper."""

import re
import shutil
import subprocess

import pytest

import rankgauge as rg
from tests.reports import sample_pages

pytestmark = [
    pytest.mark.extras,
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed"),
]
NAMES = [sample.__name__ for sample in sample_pages.SAMPLES]
OFFLINE = (
    "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"
)

# A picture may be smaller than its box, since it keeps its shape.
SMALLEST_PICTURE = """() => Math.min(999, ...[...document.images].map(image => {
    const box = image.getBoundingClientRect(), sides = [image.naturalWidth, image.naturalHeight];
    return Math.min(...sides) * Math.min(box.width / sides[0], box.height / sides[1]);
}))"""
TOO_WIDE = """() => [...document.querySelectorAll('html, body *')]
    .filter(each => each.getBoundingClientRect().right > innerWidth
        || each.scrollWidth > each.clientWidth + 1)
    .map(each => each.outerHTML.slice(0, 80))"""
# Numbers and words of up to ten letters that lie on two lines. Within a file's name, only numbers count.
BROKEN_WORDS = r"""() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode()) {
        const node = walker.currentNode, range = new Range();
        for (const found of node.data.matchAll(/(?<![^\s\[])(\d[\d.,]*|[A-Za-z]{2,10})(?![^\s\],.†])/g)) {
            range.setStart(node, found.index);
            range.setEnd(node, found.index + found[0].length);
            if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(found[0]);
        }
    }
    return broken;
}"""
COLOURS = (
    """selectors => [...document.querySelectorAll(selectors)].map(each => getComputedStyle(each).color)"""
)


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE.split())


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    """Writes a sample's report once, and gives its path."""
    folder = tmp_path_factory.mktemp("pages")

    def written(name):
        path = folder / f"{name}.html"
        if not path.exists():
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(folder)
                rg.report(getattr(sample_pages, name)(), path)
        return path

    return written


@pytest.fixture
def show(browser, write):
    """Opens a sample's report. It must ask for nothing but its file, and log nothing."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)

    def opened(name, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(write(name).as_uri())
        return page

    yield opened
    assert [event for event in events if not str(event).startswith("data:")] == [page.url.partition("#")[0]]
    page.close()


def unfold_by_keyboard(page):
    """Tab through the whole page, and press Enter on whatever is folded."""
    for _ in range(page.locator("a, summary").count()):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('details:not([open]) > summary')"):
            page.keyboard.press("Enter")


def luminance(colour):
    """As WCAG defines it."""
    channels = [int(channel) / 255 for channel in re.findall(r"\d+", colour)[:3]]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def least_contrast(page, background):
    colours = set(page.evaluate(COLOURS, "body, a, td, small, .quiet, .lead, figcaption"))
    pairs = [sorted([luminance(colour), luminance(background)]) for colour in colours]
    return min((light + 0.05) / (dark + 0.05) for dark, light in pairs)


@pytest.mark.parametrize("name", NAMES)
def test_it_is_readable_on_a_phone_a_tablet_and_a_desktop(name, show):
    page = show(name)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in (390, 768, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(TOO_WIDE) == []
        assert page.evaluate(BROKEN_WORDS) == []
        assert page.evaluate(SMALLEST_PICTURE) >= 48
        # A plot's type is 7.5 points or more, and the browser gives an SVG 96 pixels for 72 points.
        scales = page.evaluate(
            "[...document.querySelectorAll('.plot img')].map(i => i.width / i.naturalWidth)"
        )
        assert all(scale * 7.5 * 96 / 72 >= 10 for scale in scales)


def test_a_study_opens_with_the_best_method_and_has_a_part_for_each_data_set(show):
    page = show("study")
    rows = [row.split("\t") for row in page.locator("#summary tbody tr").all_inner_texts()]
    assert [(*row[:3], row[-1][:3]) for row in rows] == [
        (name, "mAP", "ours", "yes") for name in ("Market", "MSMT")
    ]
    summary, contents = (page.locator(each).bounding_box() for each in ("#summary table", "nav"))
    assert summary["y"] < contents["y"] < 800 - contents["height"]

    titles = page.locator("h2, h3").all_inner_texts()
    assert len(set(titles)) == len(titles)
    assert {"Market", "Results: Market", "Curves: MSMT"} <= set(titles)
    targets = page.evaluate("[...document.links].map(link => document.querySelector(link.hash).innerText)")
    assert all(
        link in target for link, target in zip(page.locator("nav a").all_inner_texts(), targets, strict=True)
    )
    assert all(
        words in page.inner_text("#part-1") for words in ("is bold", "band reaches one standard deviation")
    )


def test_every_lead_is_reached_by_keyboard_with_its_file_name(show):
    page = show("one_model")
    assert page.inner_text("h1").endswith(sample_pages.SCRIPT)
    assert not page.evaluate("document.scripts.length")
    assert "is labelled" in page.inner_text(".audit")
    unfold_by_keyboard(page)
    text = page.inner_text(".audit")
    assert sorted(map(int, re.findall(r"_(\d+)_00.jpg\) is labelled", text))) == sample_pages.WRONG
    assert re.findall(r"_(\d+)_00.jpg\) and gallery item \d+ \(\S+_(\d+)_00.jpg\)", text) == [
        ("000000", "000084"),
        ("000001", "000085"),
    ]


def test_every_broken_query_is_reached_by_keyboard_and_the_worst_have_pictures(show):
    page = show("two_models", 390)
    unfold_by_keyboard(page)
    broken = page.locator(".changed").first
    listed = [int(number) for number in re.findall(r"q(\d+).png", broken.locator("table").inner_text())]
    assert listed == sorted(range(sample_pages.BROKEN), key=lambda query: -(query % 28))
    examples = broken.locator(".example:visible:has(img)").all_inner_texts()
    assert [int(re.search(r"query (\d+)", each)[1]) for each in examples] == listed[:20]
    assert {"".join(re.findall(r"\b1 ([✓✗])", each)) for each in examples} == {"✓✗"}


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
@pytest.mark.parametrize(
    ("name", "folded"),
    [
        ("two_models", [f"{query}: frames/q{query:03}.png" for query in range(sample_pages.BROKEN)]),
        ("study", ["In the group", "Query Identity Camera AP", "ours, MSMT, seed 3: rankgauge"]),
        ("one_model", [f"Query {query} " for query in sample_pages.WRONG]),
    ],
)
def test_the_printed_page_holds_what_is_folded(name, folded, show, tmp_path):
    show(name).pdf(path=tmp_path / "page.pdf")
    command = ["pdftotext", "-raw", "-enc", "UTF-8", tmp_path / "page.pdf", "-"]
    printed = " ".join(subprocess.check_output(command, encoding="utf-8").split())
    assert [text for text in folded if text not in printed] == []


def test_no_mark_needs_a_background_in_print_or_in_the_dark(show):
    page = show("one_model")
    assert page.locator(".lead").count()
    backgrounds = (
        "[...new Set([...document.querySelectorAll('body *')].map(e => getComputedStyle(e).backgroundColor))]"
    )
    for media, scheme, is_dark in (
        ("screen", "light", False),
        ("screen", "dark", True),
        ("print", "dark", False),
    ):
        page.emulate_media(media=media, color_scheme=scheme)
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (luminance(paper) < 0.05) == is_dark
        assert least_contrast(page, paper) >= 4.5
        assert page.evaluate(backgrounds) == ["rgba(0, 0, 0, 0)"]
        assert (
            "invert" in page.evaluate("getComputedStyle(document.querySelector('.plot img')).filter")
        ) == is_dark


def test_the_method_section_says_whom_each_paragraph_is_for(show):
    page = show("named_documents")
    assert page.locator("#method ~ .whose").all_inner_texts() == ["For BM25:", "For reranked:"]
    for paragraph in page.locator("#method ~ blockquote").all_inner_texts():
        assert re.fullmatch(r"We evaluate with [^;|]+\.", paragraph)
