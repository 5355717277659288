import threading
from contextlib import closing

import pytest

from stook.errors import StookError
from stook.plugin.host import Plugins
from stook.runs.site import Site
from stook_services.loader.replica import Replica
from suites import eventually


def test_a_sync_is_failed_by_a_full_disk_only_while_it_is_full(project, monkeypatch):
    project.configure({"store": False}, a="a.ttl").turtle("a.ttl", ":a :b :c .")
    project.sync()

    def full():
        raise OSError("No space left on device")

    with closing(Site(project.folder, Plugins(), 1 << 28)) as site:
        replica, stopping = Replica(site), threading.Event()
        follower = threading.Thread(target=replica.follow, args=(stopping,))
        try:
            with monkeypatch.context() as patch:
                patch.setattr(replica.follower, "catch_up", full)
                follower.start()
                eventually(lambda: replica._trouble)
                with pytest.raises(StookError, match="No space"):
                    replica.position(catch_up=True)
            assert replica.position(catch_up=True) == (1, 1)
        finally:
            stopping.set()
            follower.join()
