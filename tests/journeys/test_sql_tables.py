"""Files into SQL tables, in any way of running Stook."""

from orchard import Orchard, owned_database


def test_files_become_rows(university, postgres):
    db = Orchard(university.folder, owned_database(postgres))
    university.configure(trees={"from": "in/", "into": {"database": db.url, "maps": "maps/"}})
    db.write("1.crop", "tree_name|plot_id|year\na|1|2020\n")
    db.write("2.tree", "name|plot_name\na|nroth\n")
    assert university.change(code=1) == ("failed", 0, 0)
    assert sorted(each["file"] for each in university.errors()) == ["1.crop", "2.tree"]

    db.write("2.tree", "name|plot_name\na|north\n")
    assert university.change() == ("changed", 2, 0)
    university.remove("in/2.tree")
    assert university.change() == ("unchanged", 0, 0)
    assert db.rows("SELECT name, year FROM tree JOIN crop USING (tree_id)") == [("a", 2020)]
    assert not university.errors()
