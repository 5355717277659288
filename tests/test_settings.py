import pytest

from stook_services.cli.application import COMMANDS
from support import ROOT, stook


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("base: http://e/\nsorces: {}", "line 2: Unknown key 'sorces'. Did you mean 'sources'?"),
        ("sources:\n  a:\n    From: a.ttl", "line 3: Unknown key 'From'. Did you mean 'from'?"),
        ("sources:\n  a:\n    graph: http://e/", "line 2: The key 'from' is missing."),
        ("sources:\n  a:\n    from: a\n    format: rmll", "line 4: There is no format 'rmll'. Did you mean 'rml'?"),
        ("sources:\n  a:\n    from: {use: file}", "line 3: There is no fetcher 'file'. Did you mean 'files'?"),
        (
            "sources:\n  a:\n    from: a\n    format:\n      use: rml\n      maping: m",
            "line 6: In the options of 'rml': Unknown key 'maping'. Did you mean 'mapping'?",
        ),
        ("sources:\n  a:\n    from: gopher://host/a", "line 3: No fetcher reads gopher://"),
        ("sources:\n  a:\n    from: a\n    guard: 20", "line 4: 'guard' is not valid. Write a share from 0 to 1"),
        ("sources:\n  a:\n    from: a\n    graph: my graph", "line 4: 'graph' is not valid. 'my graph' is no IRI"),
        ("sources:\n  a:\n    from: a\n    after: [b]", "line 4: There is no source 'b'."),
        ("sources:\n  a: {from: a, after: b}\n  b: {from: a, after: a}", "wait for each other"),
        ("sources:\n  a: {from: a}\n  a: {from: b}", "line 3: 'a' stands twice."),
        ("sources:\n  ../a: {from: a}", "line 2: '../a' is not valid."),
        ("base: example.edu", "line 1: 'base' is not valid. Write an absolute IRI"),
        ("sources:\n\ta: b", "line 2: This is not valid YAML"),
        ("sources:\n  a:\n    from: a\n    graph: exx:g", "line 4: 'graph' is not valid. The prefix 'exx'"),
        ("sources:\n  a:\n    from: a\n    format: {use: rml, mapping: m, nulls: NULL}", "each marker in quotes"),
        ("sources:\n  a:\n    from: a\n    schedule: daily", "line 4: 'schedule' is not valid."),
        ("timezone: Denver", "such as America/Denver"),
        ("# nothing", "The file is empty."),
        ("- a", "Write keys and values"),
        ("a: &a [*a]", "refers to itself"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12)),
            "expands past the limit",
        ),
    ],
    ids=lambda value: value[-25:],
)
def test_wrong_settings_are_named_with_their_line(project, settings, message):
    project.write("stook.yaml", settings)
    for command in ("check", "sync"):
        assert message in project(command, code=2).err


def test_yaml_anchors_and_names_that_look_like_numbers(project):
    project.write(
        "stook.yaml", "sources:\n  2024: &shared {from: a.ttl, guard: false}\n  no: {<<: *shared, graph: 'urn:g'}"
    )
    project.turtle("a.ttl", ":s :p 1 .")
    assert [each["name"] for each in project("sync", "--json").json["sources"]] == ["2024", "no"]


def test_init_writes_a_working_project_and_never_overwrites(project):
    stook("init", project.folder)
    assert project("check").lines == ["No problems in 1 source."]
    assert project("status", "--json").json["sources"][0]["status"] == "new"
    assert project.change() == ("changed", 14, 0)
    assert "exists already" in project("init", code=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sync", "h"], "Did you mean 'hr'?"),
        (["sync", "--from-stage", "lode"], "Did you mean 'load'?"),
        (["rollback", "hr", "9"], "Its versions are 1 to 1"),
        (["export", "hr", "--version", "9" * 30], "has no version"),
        (["export", "--version", "1"], "Name one"),
        (["export", "--format", "turtel"], "Did you mean 'turtle'?"),
        (["diff", "hr", "one"], "version numbers"),
        (["errors", "dismiss", "77"], "neither a source nor an error's id"),
        (["query", "@missing.rq"], "cannot be read"),
        (["map", "missing.yml"], "cannot be read"),
        (["snyc"], "sync"),
    ],
)
def test_a_wrong_call_exits_2(university, arguments, message):
    university.sync()
    assert message in university(*arguments, code=2).err


def test_no_project_and_a_wrong_memory_limit(project, monkeypatch):
    assert "stook init" in project("status", code=2).err
    monkeypatch.setenv("STOOK_MEMORY", "lots")
    assert "such as 512MB" in project.configure()("sync", code=2).err


def test_the_common_options_stand_anywhere(university, tmp_path):
    stook(
        "sync",
        "hr",
        "--log-file",
        tmp_path / "log",
        "structure",
        f"--project={university.folder}",
        "--log-level",
        "INFO",
    )
    assert "INFO hr: changed, version 1" in (tmp_path / "log").read_text()


def test_the_schema_describes_the_settings():
    assert "from" in stook("check", "--schema").json["$defs"]["SourceSettings"]["required"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_an_example(command):
    assert f"Example: stook {command}" in stook(command, "--help").out


def test_the_command_reference_is_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    from reference import reference

    assert (ROOT / "docs/commands.md").read_text() == reference(), "Run 'make reference'."
