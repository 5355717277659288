from stook_glossary import Acronym, Glossary

from stook.plugin.testing import check_format, check_scorer, context, make, transform


def test_the_contracts():
    samples = {"a.glossary": "sheaf: a bundle of stalks\nrick: a stack\n", "b.glossary": "chaff: husks\n"}
    check_format(Glossary, samples, bad={"c.glossary": "no colon\n"})
    check_scorer(Acronym, ["GDD", "growing degree days", "sheaf"])


def test_a_bad_line_costs_only_itself():
    with context() as ctx:
        made = transform(make(Glossary, language="de"), {"a.glossary": "Garbe: ein Bündel\nHocke\n"}, ctx)
    assert made.failed == {"Hocke": "Write 'term: definition'."}
    assert '"ein Bündel"@de' in made.quads[1]
