"""Every page of the built site, in a real browser that can reach nothing but the site."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
import tefspan
from playwright.sync_api import expect, sync_playwright
from scipy.special import expit
from tefspan.book.copies import copy_book
from tefspan.book.site import _build_site

pytestmark = pytest.mark.slow
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
LOOK = r"""() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const prose = document.querySelector('article').cloneNode(true);
  prose.querySelectorAll('pre, code, .math, script').forEach((node) => node.remove());
  const isCutOff = (node) => {
    const article = document.querySelector('article').getBoundingClientRect();
    if (!node.checkVisibility() || node.getBoundingClientRect().right <= article.right + 2) return false;
    const hint = node.closest('.output.text_html, .pst-scrollable-table-container, div.math')?.previousElementSibling;
    return !hint?.matches('.scroll-hint:not([hidden])');
  };
  return {
    links: all('a[href]').map((a) => a.href),
    ids: all('[id]').map((node) => node.id),
    faults: [
      ...all('img').filter((img) => !img.naturalWidth).map((img) => 'broken image ' + img.src),
      ...all('.math').filter((m) => !m.querySelector('mjx-container')).map((m) => 'unrendered ' + m.textContent),
      ...all('article table, div.math mjx-math').filter(isCutOff).map((node) => 'cut off ' + node.textContent),
      ...all('article thead').filter((head) => getComputedStyle(head).display === 'none').map(() => 'no headings'),
      ...all('mjx-merror').map((m) => 'bad mathematics ' + m.textContent),
      ...(prose.textContent.match(/\$[^$\n]+\$|\{(cite|eq)[^}]*\}|\|---/g) || []).map((text) => 'raw ' + text),
      ...(document.documentElement.scrollWidth > innerWidth ? ['sideways scroll'] : []),
    ],
  };
}"""

# The controls within a part of the page that a tap on their middle would miss.
COVERED = r"""(part) => {
  const controls = document.querySelectorAll(`:is(${part}) :is(button, summary, input, select, img.enlarges)`);
  const isCovered = (control) => {
    control.scrollIntoView({block: 'center', inline: 'center', behavior: 'instant'});
    const {x, y, width, height} = control.getBoundingClientRect();
    return width > 0 && !control.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  };
  return [...controls]
    .filter((control) => control.checkVisibility({visibilityProperty: true}) && isCovered(control))
    .map((control) => 'covered ' + control.outerHTML.slice(0, 120));
}"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(root, tmp_path_factory):
    """The site's folder, its address, and a browser."""
    if not CHROMIUM:
        pytest.skip("needs Chromium on the path")
    copy = tmp_path_factory.mktemp("site")
    copy_book(root, copy)
    assert _build_site(copy) == 0
    folder = copy / "_build" / "html"
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server,
        sync_playwright() as driver,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield (
            folder,
            f"http://127.0.0.1:{server.server_port}/",
            driver.chromium.launch(executable_path=CHROMIUM),
        )
        server.shutdown()


def open_page(site, faults, **options):
    _, address, browser = site
    page = browser.new_page(**options)
    page.route(
        lambda url: not url.startswith(address),
        lambda route: faults.append(route.request.url) or route.abort(),
    )
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    page.on(
        "console",
        lambda said: said.type == "error" and faults.append(f"{page.url}: {said.text} {said.location}"),
    )
    return page


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1280, "light")])
def test_every_page_is_whole(site, width, scheme):
    (folder, address, _), faults, seen = site, [], {}
    page = open_page(site, faults, viewport={"width": width, "height": 800}, color_scheme=scheme)
    for path in sorted([*folder.glob("notebooks/**/*.html"), *folder.glob("book/**/*.html")]):
        page.goto(address + path.relative_to(folder).as_posix())
        page.evaluate("window.MathJax?.startup?.promise")
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        seen[path] = page.evaluate(LOOK)
        covered = page.evaluate(COVERED, "article, .bd-header-article")
        faults += [f"{path.name}: {fault}" for fault in seen[path]["faults"] + covered]
    for path, found in seen.items():
        for link in (urlsplit(link) for link in set(found["links"]) if link.startswith(address)):
            target = folder / unquote(link.path[1:])
            if not target.is_file() or (
                link.fragment and target in seen and link.fragment not in seen[target]["ids"]
            ):
                faults.append(f"{path.name}: broken link {link.path}#{link.fragment}")
    assert len(seen) > 30 and not faults, "\n".join(sorted(set(faults)))


def test_a_covered_control_is_noticed(site):
    page = site[2].new_page()
    page.set_content(
        "<main><button>Close</button><p style='position: fixed; inset: 0; margin: 0'></p></main>"
    )
    assert page.evaluate(COVERED, "main") == ["covered <button>Close</button>"]


@pytest.fixture(params=[(390, "light"), (390, "dark"), (1280, "light"), (1280, "dark")], ids=str)
def visit(site, request):
    """Open a chapter at one width and in one colour scheme. No script may fail meanwhile."""
    width, scheme = request.param
    faults = []
    page = open_page(site, faults, viewport={"width": width, "height": 800}, color_scheme=scheme)

    def go(chapter):
        page.goto(f"{site[1]}notebooks/{chapter}.html")
        return page

    yield go
    page.close()
    assert not faults


def is_phone(page):
    return page.viewport_size["width"] < 600


def test_the_menu_leads_to_another_chapter(visit):
    page = visit("tef/votes")
    link = page.locator(".bd-docs-nav a", has_text="RIM and its masks")
    if not is_phone(page):  # it starts open, and the button puts it away
        page.locator("button.primary-toggle").click()
        expect(page.locator(".bd-docs-nav")).not_to_be_in_viewport()
    page.locator("button.primary-toggle").click()
    link.click()
    expect(page.locator("article h1")).to_contain_text("RIM and its masks")


def test_the_contents_lead_to_a_section(visit):
    page = visit("tef/votes")
    if is_phone(page):
        page.locator("button.secondary-toggle").click()
    page.locator("nav.page-toc a", has_text="In real posts").click()
    expect(page.locator("#in-real-posts h2")).to_be_in_viewport()
    expect(page.locator("dialog[open]")).to_have_count(0)


FIRST_HITS = {
    "4-bit": "manual/hardware",
    "quantization": "manual/hardware",
    "quantisation": "manual/hardware",
    "install": "manual/setup",
    "license": "manual/data",
    "licence": "manual/data",
    "codebook": "manual/files",
    "masks": "ruspan/rim",
    "shares": "manual/shares",
}


def test_a_search_gives_the_page_about_it_first(site):
    faults, found = [], {}
    page = open_page(site, faults)
    for words in FIRST_HITS:
        page.goto(f"{site[1]}search.html?q={words}")
        link = page.locator("#search-results li a").first.get_attribute("href")
        found[words] = urlsplit(link).path.removesuffix(".html").split("/", 1)[1]
    assert found == FIRST_HITS and not faults


def test_the_search_button_finds_a_chapter(visit):
    page = visit("start/index")
    page.locator(".search-button__button:visible").first.click()
    page.locator("dialog[open] input[type=search]").fill("reindexing")
    page.keyboard.press("Enter")
    page.wait_for_url("**/search.html*")
    expect(page.locator("#search-results a[href*='ruspan/rim']").first).to_be_visible(timeout=30_000)


def test_the_theme_button_changes_the_colours(visit):
    page = visit("start/index")
    backgrounds = set()
    for _ in range(2):  # it goes round from the system's colours to the other ones, and back
        page.locator(".theme-switch-button:visible").first.click()
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_folded_code_and_a_claims_detail_open(visit):
    page = visit("start/claims")
    for fold, inside in [("details.hide", "pre"), ("details.claim:has(table)", "table")]:
        folded = page.locator(fold).first
        expect(folded.locator(inside).first).to_be_hidden()
        folded.locator("summary").click()
        expect(folded.locator(inside).first).to_be_visible()


def test_a_figure_opens_whole_and_zooms_and_closes(visit):
    page = visit("tef/votes")
    figure, enlarged = page.locator("img.enlarges").first, page.locator("dialog.enlarged img")
    figure.click()
    expect(enlarged).to_be_in_viewport(ratio=0.99)
    assert enlarged.bounding_box()["width"] > figure.bounding_box()["width"]
    assert not page.evaluate(COVERED, "dialog.enlarged")
    page.get_by_role("button", name="Zoom in").click()
    assert enlarged.bounding_box()["width"] >= 900
    assert not page.evaluate(COVERED, "dialog.enlarged")
    page.get_by_role("button", name="Close").click()
    expect(enlarged).to_have_count(0)
    figure.press("Enter")
    expect(enlarged).to_be_visible()


def test_code_keeps_its_lines_and_on_a_phone_says_that_it_scrolls(visit):
    page = visit("tef/votes")
    cell = page.locator(".cell_input", has_text="right.loc[m,")
    code = cell.locator("pre")
    line_height = code.evaluate("pre => parseFloat(getComputedStyle(pre).lineHeight)")
    lines = len(code.inner_text().splitlines())
    assert code.bounding_box()["height"] < (lines + 3) * line_height
    expect(cell.locator(".scroll-hint")).to_be_visible(visible=is_phone(page))


def assert_the_labels_are_the_librarys(page):
    *tenths, lean = (int(slider.input_value()) for slider in page.locator("#fusion input").all())
    p = [[expit((value + lean) / 10), expit(-(value + lean) / 10)] for value in tenths]
    expect(page.locator("#fusion input + span").last).to_have_text(f"{expit(lean / 10):.2f}")
    for rule in ("majority_vote", "soft_vote", "tef"):
        label = ["for", "against"][tefspan.fuse(p, rule).label]
        expect(page.locator(f"#fusion output[name={rule}]")).to_have_text(label)


def test_the_sliders_give_the_librarys_labels_even_after_back(visit):
    page = visit("tef/votes")
    assert_the_labels_are_the_librarys(page)
    for values in ([-40, 9, 9, 9, 2, 0], [22, -6, -6, -6, -6, -9], [22, -6, -6, -6, -6, 9]):
        for slider, value in zip(page.locator("#fusion input").all(), values, strict=True):
            slider.fill(str(value))
        assert_the_labels_are_the_librarys(page)
    visit("start/index").go_back()
    assert_the_labels_are_the_librarys(page)


def test_the_menus_show_that_only_reindexing_keeps_every_level_still(visit):
    page = visit("ruspan/rim")
    moves = page.locator("#masks output")
    expect(moves.first).not_to_have_text("moves by 0%")
    page.select_option("#masks [name=layout]", "RIM, reindexed")
    page.select_option("#masks [name=change]", "level 0 dropped")
    expect(moves).to_have_text(["is dropped", "moves by 0%", "moves by 0%"])
