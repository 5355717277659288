import re

from playwright.sync_api import expect

from browsers import tab
from suites import TOKEN, eventually

GUESTS = "".join(f"{number},Guest,Number {number},\n" for number in range(200, 240))
NAMESAKES = "108,Finn,Oakenshale,finn@example.edu\n109,Al,Quillfeather,al@example.edu\n"
SCRIPT = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def add_people(project, rows):
    before = (project.folder / "exports/people.csv").read_text()
    project.write("exports/people.csv", before + rows)
    return before


def enter_on(page, role, name):
    """By the keyboard alone."""
    wanted = page.get_by_role(role, name=name).first
    expect(wanted).to_be_visible()
    for _ in range(80):
        if wanted.evaluate("element => element === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {name!r}.")


def test_an_operator_watches_a_run_mends_an_error_and_settles_a_held_run(suite, page):
    project = suite.project
    assert TOKEN not in page.url
    expect(page.get_by_text("Nothing has run yet")).to_be_visible()
    before = add_people(project, GUESTS)
    project.edit("grants.json", "11/09/2025", "someday")
    suite.close_gate("transform")
    enter_on(page, "button", "Sync all")
    expect(page.locator("#runs [aria-current=step]").filter(has_text="transform").first).to_be_visible()
    page.get_by_role("button", name="Sync hr").focus()
    suite.open_gate("transform")
    expect(page.locator("#sources .badge")).to_have_text(["ok", "ok", "ok", "ok", "errors"])
    expect(page.get_by_role("button", name="Sync hr")).to_be_focused()
    expect(page.locator(".chart a")).to_have_count(5)
    expect(page.locator(".flow text")).to_have_count(6)

    project.edit("grants.json", "someday", "11/09/2025")
    enter_on(page, "link", "1 error")
    expect(page.get_by_text("cannot read 'someday'")).to_be_visible()
    enter_on(page, "button", re.compile("^Retry$"))
    expect(page.locator("ins")).to_have_text(["2025-09-11"])
    expect(page.locator(".timeline th")).to_have_text(["fetch", "transform", "match", "load"])

    project.write("exports/people.csv", before)
    for choice, outcome in (("Discard", "discarded"), ("Approve", "changed")):
        page.goto("/")
        suite.trigger("hr")
        enter_on(page, "link", "See what would vanish")
        expect(page.get_by_text("Guest Number 200")).to_be_visible()
        enter_on(page, "button", choice)
        expect(page.locator(".title .badge")).to_have_text(outcome)
    assert not any("Guest" in line for line in project.export("hr"))
    page.goto("/console/history?source=hr")
    enter_on(page, "link", "Roll back hr to version 1")
    enter_on(page, "button", "Roll back")
    expect(page.get_by_text("made version 3")).to_be_visible()
    assert project.export("hr") == project.export("hr", "--version", 1)

    page.goto("/")
    suite.gateway.kill()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.locator("#sources tbody tr")).to_have_count(5)


def test_a_curator_decides_and_undoes_by_the_keyboard(suite, page):
    add_people(suite.project, NAMESAKES)
    suite.project.sync()

    def press(key, said):
        page.keyboard.press(key)
        expect(page.get_by_role("status")).to_contain_text(said)
        expect(page.locator("#said")).to_contain_text(said)
        expect(page.locator(".match:focus")).to_have_count(page.locator(".match").count() and 1)

    def made():
        found = suite.http.get("/api/v1/decisions").json()["decisions"]
        return [(each["verdict"], each["existing"][-3:], each["who"]) for each in found]

    page.goto("/console/review")
    expect(page.locator(".match").first.locator("tbody tr").first).to_have_text(re.compile(r"given\s+A\.\s+Ana\s+\+\d"))
    page.get_by_placeholder("Your name").press_sequentially("Rúa\n")
    page.locator(".match").first.focus()
    page.keyboard.press("j")
    press("r", "3 doubtful pairs. Rejected")
    page.get_by_placeholder("Your name").press("Control+Enter")
    page.locator(".match").nth(1).focus()
    page.keyboard.press("k")
    press("a", "2 doubtful pairs. Accepted")
    press("u", "3 doubtful pairs. Undone")
    press("u", "4 doubtful pairs. Undone")
    press("a", "2 doubtful pairs. Accepted")
    order = [("reject", "109"), ("accept", "101"), ("withdraw", "101"), ("withdraw", "109"), ("accept", "109")]
    assert made() == [(*each, "Rúa") for each in order]
    suite.close_gate("match")
    enter_on(page, "button", "Sync to apply")
    expect(page.locator(".timeline [aria-current]")).to_contain_text("match")
    page.get_by_role("link", name="grants").focus()
    suite.open_gate("match")
    expect(page.get_by_role("status")).to_have_text("changed")
    expect(page.get_by_role("link", name="grants", exact=True)).to_be_focused()
    eventually(lambda: any("person-109" in line for line in suite.project.export("grants")))


def test_exploring_shows_data_as_text_and_fits_a_phone_in_the_dark(browser, suite, page):
    project = suite.project
    odd = (
        f'<https://example.edu/individual/odd> <http://www.w3.org/2000/01/rdf-schema#label> "Odd {SCRIPT} {"x" * 300}"'
    )
    project.write(
        "structure.ttl", (project.folder / "structure.ttl").read_text() + f"{odd}; <a:b> <javascript:alert(3)> ."
    )
    add_people(project, NAMESAKES)
    project.sync()

    page.keyboard.type("/odd\n")
    enter_on(page, "link", "Odd <img")
    expect(page.get_by_role("heading", level=1)).to_contain_text(SCRIPT)
    expect(page.get_by_role("row").filter(has_text="javascript:alert(3)")).to_contain_text("structure.ttl")
    expect(page.get_by_role("link", name="javascript")).to_have_count(0)
    entity = page.url

    page.goto("/console/query")
    page.get_by_label("The query").fill("SELECT")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#answer [role=alert]")).to_be_visible()
    page.get_by_label("The query").fill("SELECT ?o { ex:odd ?p ?o } ORDER BY ?o")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".answer td")).to_contain_text(["javascript:alert(3)", SCRIPT])
    with page.expect_download() as download:
        enter_on(page, "button", "CSV")
    assert SCRIPT in download.value.path().read_text()

    page.goto("/console/ontologies")
    enter_on(page, "link", "FIELD")
    for name in ("field of research", "physics"):
        page.locator("summary", has_text=name).press("Enter")
    enter_on(page, "link", "cold gas")
    expect(page.locator("dl")).to_contain_text("Bose-Einstein condensate")
    concept = page.url

    page.goto("/console/annotate")
    page.get_by_label("The text").fill(f"🔭 Slow light,\n{SCRIPT}\nand no optics.")
    expect(page.locator("mark")).to_have_text(["Slow light", "optics"])
    expect(page.locator("mark.negated")).to_have_text("optics")
    expect(page.locator(".marked")).to_contain_text(SCRIPT)

    names = "history history?show=runs runs/1 runs/3 errors review decisions query ontologies annotate search?q=odd"
    addresses = ["/", entity, concept, *(f"/console/{name}" for name in names.split())]
    with tab(browser, suite.url, viewport={"width": 320, "height": 640}, color_scheme="dark") as phone:
        phone.goto("/console/errors")
        phone.get_by_label("Token").fill(TOKEN)
        phone.keyboard.press("Enter")
        expect(phone.get_by_text("Nothing is wrong")).to_be_visible()
        expect(phone.locator("body")).to_have_css("background-color", "rgb(21, 23, 21)")
        for address in addresses:
            assert phone.goto(address).ok
            assert phone.evaluate("document.documentElement.scrollWidth") <= 320, address


def test_a_page_on_another_port_can_neither_act_nor_frame(suite, page, listener):
    """To a cookie, another port is the same site. This page even knows what the forms hold."""
    proof = page.locator("[name=proof]").first.input_value()
    fields = f'<input name=source value=hr><input name=proof value="{proof}">'
    body = f'<iframe src="{suite.url}"></iframe><form method=post action="{suite.url}/console/sync">{fields}<button>Go'
    elsewhere = f"http://127.0.0.1:{listener.server_port}/"
    with page.context.new_page() as other:
        other.route(elsewhere, lambda route: route.fulfill(body=body, content_type="text/html"))
        other.goto(elsewhere)
        assert "Overview" not in other.frames[1].content()
        other.get_by_role("button").click()
        expect(other.get_by_role("alert")).to_contain_text("did not come from the console")
    assert suite.runs("hr") == []
