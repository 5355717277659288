from orchard import Orchard
from suites import eventually
from support import on_nats


def test_a_dropped_file_an_event_and_a_webhook_each_load_tables(distributed, university, nats):
    db = Orchard(university.folder)
    into = {"database": "${ORCHARD}", "maps": "maps/"}
    university.configure(dropped={"from": "drop/", "into": into, "watch": True}, asked={"from": "in/", "into": into})
    (university.folder / "drop").mkdir()
    with distributed(ORCHARD="sqlite:///orchard.db") as suite:
        university.write("drop/a.plot", "name\neast\n")
        db.write("b.plot", "name\nwest\n")
        on_nats(nats.url, lambda js: js.publish("stook.trigger.asked", b""))
        eventually(lambda: sorted(db.column("name", "plot")) == ["east", "north", "south", "west"])
        db.write("c.tree", "name|plot_name\na|east\n")
        assert suite.outcome(suite.trigger("asked"))["added"] == 1
