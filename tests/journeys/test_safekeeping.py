"""Retention, a backup and its restore, in any way of running Stook."""

from support import LOCAL, Project


def test_collect_back_up_and_restore(university, tmp_path):
    university.edit("stook.yaml", "sources:\n", "keep: 1\nsources:\n")
    university("sync")
    university.edit("exports/people.csv", "Quillfeather", "Quill")
    university("sync", "hr")
    assert [each["version"] for each in university("gc", "--json").json["versions"]] == [1]
    assert "store: no drift" in university("verify").out
    university("backup", tmp_path / "backup.tar.gz")
    restored = Project(tmp_path / "restored", LOCAL)
    restored("restore", tmp_path / "backup.tar.gz")
    assert restored.export() == university.export()
