"""The pages, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest
import riata
from playwright.sync_api import sync_playwright

HOSTILE = "<img src=x onerror=alert(1)></script>\"'&"


@pytest.fixture(scope="module")
def browser(find_program):
    path = find_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and fails if it logs an error, opens a dialog or asks for anything else."""
    page, events, path = browser.new_page(), [], tmp_path / "page.html"
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: events.append(happening))
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))

    def open_report(result, **options):
        result.report(path, **options)
        page.goto(path.as_uri())
        for width in (360, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_report
    page.close()
    assert not events


def test_a_linear_page_keeps_names_as_text(visit, clinic):
    frame = clinic.rename(columns={"age": HOSTILE, "outcome": HOSTILE + "y"}).replace({"site": {"Basel": HOSTILE}})
    page = visit(riata.fit(frame, HOSTILE + "y", assess=True))
    assert page.title() == f"What predicts {HOSTILE}y?" and page.locator("img").count() == 0
    assert page.locator(".variables th", has_text=HOSTILE).count() == 2
    assert page.locator("svg > title").all_text_contents() == [
        "Predicted against actual",
        "Cross-validated error",
        "Coefficient paths",
    ]


def test_the_slider_gives_the_test_sets_figures(visit, clinic):
    frame = clinic.assign(outcome=np.where(clinic.outcome > clinic.outcome.median(), HOSTILE, "well"))
    frame = frame.fillna({"dose": 1.0})
    model = riata.fit(frame[:80], "outcome", positive=HOSTILE, lambdas=0.08, test=frame[80:])
    page, ill = visit(model, threshold=0.125), frame.outcome[80:].to_numpy() == HOSTILE
    assert page.locator("[data-cell='0']").inner_text() == "12.5%"
    page.locator("#slider").fill("60")
    called = model.predict(frame[80:], threshold=0.6) == HOSTILE
    shown = [page.locator(f"[data-cell='{index}']").inner_text() for index in (0, 1, 3, 5, 7)]
    shares = [called[ill], ~called[~ill], ill[called], ~ill[~called]]
    assert shown == ["60%", *(f"{share.mean():.1%}" for share in shares)]


def test_wide_empty_and_comparison_pages(visit, linear):
    x = np.random.default_rng(0).normal(size=(40, 2000))
    page = visit(riata.fit(x, x[:, :3].sum(axis=1) + 3 * x[:, 0], method="voting-neural"))
    assert {"Votes", "The network's training"} <= set(page.locator("svg > title").all_text_contents())
    assert "keeps none of the 12" in visit(riata.fit(*linear, lambdas=100, assess=True)).inner_text(".overview")
    assert visit(riata.compare(*linear, runs=3)).locator("tbody tr").count() == 6


def test_a_notebook_gets_the_plots_and_a_page_gets_no_data(linear, tmp_path):
    model = riata.fit(*linear, weights=np.full(83, 1.25), folds=5)
    assert model.plot("cv")._repr_svg_() in model._repr_html_() and "<style" not in model._repr_html_()
    model.report(tmp_path / "page.html")
    assert "riata.fit(X, y, weights=weights, folds=5)" in (tmp_path / "page.html").read_text()


def test_curves_and_pairs_are_drawn_with_their_names_as_text(visit, trial):
    frame = trial.rename(columns={"age": HOSTILE}).replace({"site": {"Basel": HOSTILE}})
    page = visit(riata.fit(frame, "outcome", smooth=True, interactions=True))
    assert {HOSTILE, "dose and site", "sex and ward"} <= set(page.locator("svg > title").all_text_contents())
    assert page.locator("img").count() == 0 and "NaN" not in page.content()


def test_findings_are_shown_with_their_names_as_text(visit, clinic):
    frame = clinic.assign(**{HOSTILE + "2": clinic.age + np.arange(120) % 2}).rename(columns={"sex": HOSTILE})
    page = visit(riata.fit(frame, "outcome", fdr=0.1, stability=True, estimate=[HOSTILE, "site"]))
    text = page.inner_text("main")
    assert all(words in text for words in ("q-value", "Stability", "95% interval", "Clusters", HOSTILE + "2"))
    assert page.locator("img").count() == 0


def test_a_clinical_page_reads_one_way_and_hides_nothing(visit):
    random, rows = np.random.default_rng(3), 20_000
    frame = pd.DataFrame(random.normal(size=(rows, 10))).add_prefix("lab")
    frame = frame.mask(random.random(frame.shape) < np.arange(1, 11) / 100).assign(
        arm=random.choice(["treated", "control"], rows, p=[0.4, 0.6]),
        stage=random.choice([f"stage {stage}" for stage in range(1, 13)], rows),
        smoker=random.choice(["yes", "no", None], rows, p=[0.6, 0.3, 0.1]),
        marker=random.normal(0, 0.01, rows),
        private=1.0,
    )
    log_odds = 100 * frame.marker - 2 * (frame.arm == "treated") + frame.stage.str[6:].astype(int) / 3 - 8.5
    frame["died"] = random.random(rows) < np.exp(log_odds + (frame.smoker == "yes"))
    model = riata.fit(frame, "died", drop="private", reference={"stage": "stage 1"}, lambdas=1e-5, test=frame)
    page = visit(model, threshold=0.0025)

    arm = page.locator(".variables tbody", has_text="treated")
    assert arm.locator(".falls").count() == 1 and float(arm.locator("td").nth(1).inner_text()) < 1
    assert model.categories["smoker"]["reference"] == "no"
    assert page.locator("[data-cell='0']").inner_text() == "0.25%"
    with pytest.warns(match="Filled"):
        found = (model.predict_proba(frame)[:, 1] > 0.0025)[frame.died].mean()
    assert page.locator("[data-cell='1']").inner_text() == f"{found:.1%}"
    page.locator("#slider").fill("0")
    assert page.locator("[data-cell='1']").inner_text() == "100.0%"

    assert "lab0 (" not in page.inner_text("main")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    text = page.inner_text("main")
    assert all(words in text for words in ("per 0.01", "as asked: private", "lab0 (", "Calibration: slope"))
    stages = [int(stage) for stage in re.findall(r"stage (\d+) \(", text)]
    assert sorted(stages) == [*range(1, 13)] and stages[:8] == sorted(stages[:8])


def test_a_comparison_on_noise_names_no_winner(visit):
    x = np.random.default_rng(4).normal(size=(80, 11))
    page = visit(riata.compare(x[:, 1:], x[:, 0], runs=10, methods=["voting"]))
    assert page.locator(".overview strong").count() == 0 and "null model" in page.inner_text("table")
