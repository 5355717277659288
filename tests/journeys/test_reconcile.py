"""Reconciling names against a served project."""

import json

import httpx
import pytest


@pytest.mark.parametrize("wiring", ["one process", "distributed"], indirect=True)
def test_names_are_reconciled_against_the_last_commit(university):
    served = university.environment

    def first(name):
        queries = json.dumps({"q0": {"query": name, "type": "foaf:Person", "type_strict": "should"}})
        url = f"{served['STOOK_URL']}/reconcile?apikey={served['STOOK_TOKEN']}"
        found = httpx.post(url, data={"queries": queries}, timeout=90).json()["q0"]["result"]
        return [(each["id"].split("/")[-1], each["name"], each["match"]) for each in found[:1]]

    assert first("Ana Quillfeather") == []
    university.sync()
    assert first("Ana Quillfeather") == [("person-101", "Ana Quillfeather", True)]
    assert first("Quillfeather, A.") == [("person-101", "Ana Quillfeather", False)]

    university.edit("exports/people.csv", "Quillfeather", "Quillfeather-Okoro")
    university.sync()
    assert first("Ana Quillfeather") == [("person-101", "Ana Quillfeather-Okoro", False)]
