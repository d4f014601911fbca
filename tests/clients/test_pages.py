"""The server's page and the report in Chromium. Screenshots are left beside the program."""

import json
import shutil
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import KEY, MARKUP, PROGRAM, pentad, serving


@pytest.fixture
def page():
    """Fails the test if a script fails. `page.requested` lists what the page tried to load."""
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        opened = browser.new_page(viewport={"width": 1100, "height": 560})
        opened.requested, errors = [], []
        opened.on("request", lambda request: opened.requested.append(request.url))
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        browser.close()
    assert not errors


def check_and_photograph(page, name):
    assert page.locator("img").count() == 0
    assert page.title() != "run"
    for scheme, width in [("light", 1100), ("dark", 390)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 560})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.screenshot(
            path=PROGRAM.parent / "screenshots" / f"{name}-{scheme}.png", full_page=True
        )


def test_the_servers_page(page, url):
    page.goto(url)
    expect(page.get_by_role("status").last).to_have_text("This server needs an API key.")
    page.get_by_label("API key").fill(KEY)
    page.get_by_label("Input").fill("uno dos")
    page.get_by_label("Input").press("Enter")
    expect(page.locator("#status")).to_contain_text("tokens in")
    expect(page.get_by_label("Output")).to_have_text("one two")
    expect(page.locator("#model")).to_have_text(MARKUP)
    check_and_photograph(page, "serve")

    page.get_by_label("Most tokens").fill("9999")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#status")).to_contain_text("over this server's limit")

    # This model cannot write markup, so the server is asked to echo some.
    echo = json.dumps({"prompt": MARKUP, "echo": True, "stream": True})
    page.route("**/v1/completions", lambda route: route.continue_(post_data=echo))
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_label("Output")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert all(address.startswith(url) for address in page.requested)


def test_the_page_shows_a_translators_languages(page):
    with serving("--translates", "es:en") as url:
        page.goto(url)
        expect(page.get_by_label("From").locator("option")).to_have_text(["Spanish"])
        expect(page.locator("#target")).to_have_value("en")
        expect(page.get_by_label("Temperature")).to_be_hidden()
        page.get_by_label("Input").fill("uno dos\ntres uno")
        page.get_by_role("button", name="Run").click()
        expect(page.get_by_label("Output")).to_have_text("one two\nthree one")
        check_and_photograph(page, "translator")


def test_the_page_shows_a_classifiers_probabilities(page):
    with serving("--labels", "three,one two,one") as url:
        page.goto(url)
        page.get_by_label("Input").fill("uno dos")
        page.get_by_role("button", name="Run").click()
        rows = page.get_by_role("table", name="Probabilities").locator("tr")
        expect(rows).to_have_count(3)
        expect(rows.first.locator("th")).to_have_text("one two")
        expect(page.locator("#languages")).to_be_hidden()
        check_and_photograph(page, "classifier")


def test_only_its_own_and_allowed_pages_drive_a_server_without_a_key(page, url):
    post = """([address, options]) => fetch(address + '/generate',
        {method: 'POST', body: '{"inputs": "uno dos"}', ...options})
        .then(response => response.text(), () => '')"""
    with_preflight = {"headers": {"Content-Type": "application/json", "X-Own": "1"}}
    with serving("--allow-origin", url) as keyless:
        # This reply has no policy that would keep its page from sending requests.
        page.goto(f"{url.replace('127.0.0.1', 'localhost')}/health")
        for options in (with_preflight, {"mode": "no-cors"}):
            assert page.evaluate(post, [keyless, options]) == ""
        with urllib.request.urlopen(f"{keyless}/metrics") as response:
            assert b"\npentad_steps_total 0\n" in response.read()
        for own_or_allowed in (keyless, f"{url}/health"):
            page.goto(own_or_allowed)
            assert "one two" in page.evaluate(post, [keyless, with_preflight])


def test_the_report(page, tmp_path):
    pairs = pentad("data", "demo", "--count", "2010").splitlines(keepends=True)
    (tmp_path / "train.tsv").write_text("".join(pairs[10:]))
    # The second of ten is among the five that are shown.
    pairs[1] = f"{MARKUP}\t{MARKUP}\n"
    (tmp_path / "valid.tsv").write_text("".join(pairs[:10]))
    runs = {"slow": "0.002", "<img src=x>": "0.01"}
    for name, rate in runs.items():
        pentad(
            *("train", "--data", "train.tsv", "--valid", "valid.tsv", "--model-dir", name),
            *("--steps", "200", "--batch-size", "16", "--learning-rate", rate, "--log-every", "4"),
            *("--vocab-size", "500", "--gin.TransformerModel.embed_size=32"),
            cwd=tmp_path,
        )
    pentad("report", *runs, cwd=tmp_path)
    address = (tmp_path / "report.html").as_uri()
    page.goto(address)
    expect(page.locator(".sample").first.locator("td").first).to_have_text(MARKUP)
    expect(page.locator(".legend .run")).to_have_text(list(runs))
    expect(page.get_by_role("img", name="Loss", exact=True).locator("polyline")).to_have_count(4)
    expect(page.locator(".settings tbody tr:visible")).to_have_text(
        ["pentad.WarmupSchedule.peak_learning_rate0.0020.01"]
    )
    assert page.requested == [address]
    check_and_photograph(page, "report")
