"""People in VIVO's shapes, and rules to match them by."""

import random
import string

from stook.project.prefixes import PREFIXES

NAME = "obo:ARG_2000028/vcard:hasName/vcard:"
FIELDS = {"given": f"{NAME}givenName", "family": f"{NAME}familyName", "orcid": "vivo:orcidId"}
SAME_AS = f"<{PREFIXES['owl']}sameAs>"


def rule(**settings):
    return {"type": "foaf:Person", "against": ["hr"], "fields": FIELDS, **settings}


def person(key, given, family, more="", kind="foaf:Person"):
    return f""":{key} a {kind} ; rdfs:label "{family}, {given}" ; obo:ARG_2000028 :{key}-card {more and f"; {more}"} .
        :{key}-card a vcard:Individual ; obo:ARG_2000029 :{key} ; vcard:hasName :{key}-name .
        :{key}-name a vcard:Name ; vcard:givenName "{given}" ; vcard:familyName "{family}" ."""


def strangers(prefix, count):
    dice = random.Random(0)
    names = ["".join(dice.choices(string.ascii_lowercase, k=8)).title() for _ in range(2 * count)]
    return [person(f"{prefix}{i}", names[i], f"F{names[count + i]}") for i in range(count)]


def write(project, name, *statements):
    prefixes = "".join(f"@prefix {prefix}: <{iri}> ." for prefix, iri in PREFIXES.items())
    project.turtle(name, "\n".join([prefixes, ":other :p 1 .", *statements]))


def pairs(project, *arguments):
    found = project("review", "--json", *arguments).json["reviews"]
    return sorted(
        (each["incoming"].removeprefix("http://e/"), each["existing"].removeprefix("http://e/")) for each in found
    )


def links(project):
    return dict(pairs(project, "--links"))
