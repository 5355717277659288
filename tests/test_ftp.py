import socket
import socketserver
import threading

import pytest

BODY = b"<http://e/s> <http://e/p> 1 .\n<http://e/s> <http://e/p> 2 .\n"


class Session(socketserver.StreamRequestHandler):
    """As much of FTP as a download needs."""

    def handle(self):
        server = self.server
        self.wfile.write(b"220 Ready\r\n")
        with socket.create_server(("127.0.0.1", 0)) as passive:
            high, low = divmod(passive.getsockname()[1], 256)
            for line in self.rfile:
                server.commands.append(command := line.decode().strip())
                if command == "RETR pub/a b.ttl":
                    self.wfile.write(b"150 Here\r\n")
                    with passive.accept()[0] as connection:
                        connection.sendall(server.body)
                replies = {"USER": "331 Go on", "PASV": f"227 (127,0,0,1,{high},{low})"} | server.replies
                self.wfile.write(f"{replies.get(command[:4], '200 Done')}\r\n".encode())


@pytest.fixture
def ftp(project, monkeypatch):
    monkeypatch.setenv("WORD", "open-sesame")
    with socketserver.TCPServer(("127.0.0.1", 0), Session) as server:
        server.body, server.commands = BODY, []
        server.replies = {"SIZE": f"213 {len(BODY)}", "MDTM": "213 20240101000000"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"ftp://ann:${{WORD}}@127.0.0.1:{server.server_address[1]}/pub/a%20b.ttl"
        project.configure(far={"from": url, "guard": False})
        yield server
        server.shutdown()


def test_a_file_is_downloaded_again_only_when_it_may_have_changed(project, ftp):
    assert project.change() == ("changed", 2, 0)
    assert project.change() == ("unchanged", 0, 0)
    assert [each for each in ftp.commands if each.startswith(("PASS", "RETR"))][1:] == [
        "RETR pub/a b.ttl",
        "PASS open-sesame",
    ]
    ftp.body = BODY.replace(b"2", b"3")
    ftp.replies["MDTM"] = "502 Not implemented"
    assert project.change() == ("changed", 1, 1)


@pytest.mark.parametrize(
    ("replies", "said"),
    [
        ({"SIZE": "213 999"}, "60 bytes came of 999"),
        ({"PASS": "530 open-sesame is wrong"}, "530 ${WORD} is wrong"),
        ({"MDTM": "213 20250101000000", "RETR": "426 Aborted"}, "426 Aborted"),
    ],
)
def test_a_failed_download_loses_nothing(project, ftp, replies, said):
    project.sync()
    ftp.replies |= replies
    outcome = project("sync", code=1)
    assert said in outcome.err
    assert "open-sesame" not in outcome.out + outcome.err
    assert len(project.export()) == 2
