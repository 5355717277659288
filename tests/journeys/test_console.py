from pages import Console
from suites import eventually


def test_hold_approve_and_roll_back_from_the_console(university):
    with Console(university) as console:
        console("/").press("Sync all")
        eventually(lambda: console("/").texts("//td[@data-label='State']") == ["ok", "ok"])
        before = university.export()
        assert "hr people.csv" in console("/console/search", q="quill ana").follow("Ana Quillfeather").text

        university.write("exports/people.csv", "id,given,family,email\n")
        university.write(
            "exports/positions.csv", (university.folder / "exports/positions.csv").read_text().split("\n")[0]
        )
        assert university.sync("hr", code=3)["status"] == "held"
        held = console("/").follow("See what would vanish")
        assert "ana@example.edu" in held.texts("//del")
        assert "made version 2" in held.press("Approve").text
        assert len(university.export()) < len(before)

        preview = console("/console/history", source="hr").follow("Roll back")
        assert "ana@example.edu" in preview.texts("//ins")
        assert "made version 3" in preview.press("Roll back").text
        assert university.export() == before
        answer = console("/console/query").press("Run", query="SELECT ?n { ex:person-102 foaf:givenName ?n }")
        assert answer.texts("//table[@class='answer']//td") == ["Bo"]
