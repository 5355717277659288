"""The manual's examples work, and its links lead somewhere."""

import doctest
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from manual import PAGES, blocks, commands
from stook_services.cli.application import application
from support import ROOT, STOOK

MISSING = "which is not set|relative to stook.yaml"
# The tutorial's need its plugin, and are run with it.
WITH_SETTINGS = {page for page in PAGES if re.search(r"(?m)^ *sources:$", PAGES[page])} - {"docs/plugin-tutorial.md"}


def test_the_first_sync_goes_as_told(tmp_path):
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks("docs/start.md", "console")), re.MULTILINE)
    script = "".join(f"{command}\necho '<end>'\n" for command, _ in steps)
    environment = os.environ | {"PATH": f"{Path(STOOK).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    for (command, told), printed in zip(steps, done.stdout.split("<end>\n")[:-1], strict=True):
        assert doctest.OutputChecker().check_output(told, printed, doctest.ELLIPSIS), (command, printed, done.stderr)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_every_command_and_option_exists(page):
    main = typer.main.get_command(application())
    for words in commands(page):
        if "-p" in words:  # it may stand anywhere
            del words[words.index("-p") : words.index("-p") + 2]
        name, *rest = words
        main.commands[name].make_context(name, rest)
    for name, rest in re.findall(r"`stook (\w+)([^`]*)`", PAGES[page]):
        known = {
            option for each in [*main.params, *main.commands[name].params] for option in each.opts + each.secondary_opts
        }
        assert set(re.findall(r"(?<= )--?[a-z][a-z-]*", rest)) <= known | {"--help"}, name


@pytest.mark.parametrize("page", ["docs/sync.md", "docs/matching.md", "docs/mappings.md"])
def test_the_commands_run_on_the_example(whole_university, page, monkeypatch):
    """Those that name a run, a version or an entity that only the reader has are left out."""
    monkeypatch.chdir(whole_university.folder)
    whole_university.sync()
    for words in commands(page):
        if not re.search(r"42|3 5|_IRI|old\.csv|discard|smush|^init|^map", " ".join(words)):
            whole_university(*words)


@pytest.mark.parametrize("page", sorted(WITH_SETTINGS))
def test_settings_are_valid_as_additions_to_the_example(university, page):
    """The files and variables that they name are the reader's, and may be missing."""
    example = YAML().load(university.folder / "stook.yaml")
    example["sources"]["genes"] = {"from": "structure.ttl"}
    for settings in map(YAML().load, blocks(page, "yaml")):
        if "sources" in settings and "mappings" not in settings:
            merged = {key: {**example[key], **settings.get(key, {})} for key in ("sources", "prefixes")}
            university.write("stook.yaml", json.dumps({**settings, **merged}, indent=1))
            errors = [line for line in university("check", code=None).err.splitlines() if line.startswith("Error")]
            assert [line for line in errors if not re.search(MISSING, line)] == []


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", PAGES[page])
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert anchor in ["", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)]


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page != "README.md" and f"]({page})" not in PAGES["README.md"]] == []
