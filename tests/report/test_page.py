import shutil

import pytest
from playwright.sync_api import sync_playwright

import fastk2
from tests.network.examples import random_network, with_gaps
from tests.report.examples import LABELS, ODD, commute, confidence, odd_result


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report, which must raise no error and load nothing else."""
    page, faults, path = browser.new_page(viewport={"width": 1300, "height": 900}), [], tmp_path / "report.html"
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def opened(result, **keywords):
        result.save(path, **keywords)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def column(page, table, number):
    return page.locator(f"{table} tbody td:nth-child({number})").all_text_contents()


def test_a_click_shows_a_variables_table(show):
    result = fastk2.k2(commute(), commute().names)
    page = show(result)
    page.click(f"#n{result.dag.position('stress')}")
    assert page.locator("#variable th").all_text_contents() == ["late", *commute().states["stress"], "rows"]
    assert column(page, "#variable", 1) == ["no", "yes"]
    assert column(page, "#variable", 2) == [f"{p:.3f}" for p in result.fit().tables["stress"][:, 0]]
    assert column(page, "#variable", 5) == [f"{n:,}" for n in commute().counts("late")]
    page.click("#variable button:text('coffee')")
    assert page.text_content("#variable h2") == page.text_content(".chosen text") == "coffee"


def test_the_graph_pans_and_zooms(show):
    page = show(confidence())
    start = page.locator("#n0 text").bounding_box()
    page.mouse.move(start["x"] + 9, start["y"] + 9)
    page.mouse.down()
    page.mouse.move(start["x"] + 109, start["y"] + 49, steps=3)
    page.mouse.up()
    moved = page.locator("#n0 text").bounding_box()
    assert (moved["x"] - start["x"], moved["y"] - start["y"]) == pytest.approx((100, 40), abs=2)
    assert not page.locator(".chosen").count()
    page.click("#zoom-in")
    assert page.locator("#n0 text").bounding_box()["width"] == pytest.approx(1.5 * start["width"], rel=0.05)
    page.dispatch_event("#n0", "wheel", {"ctrlKey": True, "deltaY": -100})
    assert page.locator("#n0 text").bounding_box()["width"] > 1.8 * start["width"]
    page.click("#zoom-fit")
    assert page.locator("#n0 text").bounding_box() == pytest.approx(start, abs=2)


def test_strengths_sort(show):
    page = show(confidence())
    strengths = [f"{row.strength:.2f}" for row in confidence().table()]
    page.click("#edges th:has-text('Strength')")
    assert column(page, "#edges", 4) == strengths
    page.click("#edges th:has-text('Strength')")
    assert column(page, "#edges", 4) == strengths[::-1] != strengths
    assert page.locator("#edges tbody tr:not(.quiet)").count() == len(confidence().dag.edges)


def test_names_and_labels_stay_text(show):
    page = show(odd_result(), command=["fastk2", "learn", "<i>my data.csv"])
    assert set(page.locator("#graph .node text").all_text_contents()) == set(map(str, ODD))
    page.fill("#find", ODD[1])
    page.press("#find", "Enter")
    assert page.text_content("#variable h2") == ODD[1]
    assert set(column(page, "#variable", 1)) == set(LABELS)
    assert page.text_content("#reproduce pre") == "fastk2 learn '<i>my data.csv'"
    assert not page.locator("b, i, img").count()


def test_the_page_tells_how_the_search_went(show):
    result = fastk2.restarts(commute(), 30, max_parents=1)
    page = show(result)
    assert page.locator(".bars").bounding_box()["height"] > 100
    assert page.locator("#notes li").all_text_contents() == result.notes
    assert page.locator("#validation li").all_text_contents() == fastk2.validate(commute(), result).findings
    assert page.text_content("#reproduce pre").startswith("fastk2.restarts(data, ")
    strongest = column(page, "#edges", 1)[0], column(page, "#edges", 2)[0]
    rest = [edge for edge in result.dag.edges if set(edge) != set(strongest)]
    assert column(page, "#edges", 4)[0] == f"{result.score - fastk2.score(commute(), rest, 'k2'):,.2f}"
    assert show(fastk2.order_search(commute())).locator(".steps").bounding_box()["width"] > 0


def test_missing_cells_and_no_edges(show):
    page = show(fastk2.learn(with_gaps(random_network(0, 3, 0, [2]).sample(200), 0.1), score="bic"))
    assert "The graph has no edges." in page.text_content("body")
    assert "Held-out" in page.text_content("#validation")


def test_a_large_graph_opens_legibly_with_a_map(show):
    network = random_network(1, size=223, density=0.014, arities=[2])
    page = show(fastk2.k2(network.sample(500), network.dag.topological_order(), start=network, score="bic"))
    assert page.locator("#n0 text").bounding_box()["height"] >= 10
    before = page.locator("#n0").bounding_box()
    page.click("#map", position={"x": 5, "y": 5})
    assert page.locator("#n0").bounding_box() != before
    page.fill("#find", "222")
    page.press("#find", "Enter")
    found, frame = page.locator("#n222").bounding_box(), page.locator("#graph").bounding_box()
    assert 0 < found["x"] - frame["x"] < frame["width"]
    assert 0 < found["y"] - frame["y"] < frame["height"]
