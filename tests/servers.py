"""Real servers for the tests, on loopback."""

import itertools
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import psycopg
import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from support import ROOT, memory_folder

_OFFSETS = itertools.count(secrets.randbelow(1000))


def program(name, package):
    places = [os.environ["PATH"], ROOT / ".tools/bin", "/usr/sbin", *Path("/usr/lib/postgresql").glob("*/bin")]
    found = shutil.which(name, path=os.pathsep.join(map(str, places)))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is missing: install {package}")
    return found


def free_ports(count):
    """From below the range that the system hands to outgoing connections, and apart for each test process."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    ports = []
    while len(ports) < count:
        port = 20_000 + worker % 12 * 1000 + next(_OFFSETS) % 1000
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                ports.append(port)
    return ports


def self_signed(folder):
    """The files of a certificate for loopback, and of its key."""
    cert, key = str(folder / "cert.pem"), str(folder / "key.pem")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl", "openssl"), *request.split(), "-keyout", key, "-out", cert]
    subprocess.run(command, check=True, capture_output=True)
    return cert, key


class Server:
    stop_signal = signal.SIGKILL
    user = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="stook-", dir=memory_folder()))
        self.command = self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log, user=self.user)
        deadline = time.monotonic() + 120
        while True:
            try:
                return self.probe()
            except (psycopg.OperationalError, httpx.HTTPError, BaseError, OSError) as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.stop()
                    pytest.fail(
                        f"{self.command[0]} did not start: {error}\n{(self.folder / 'log').read_text()[-3000:]}"
                    )
                time.sleep(0.1)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # at once, as in a crash, but with its child processes
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    password = "pass-word-1"

    def prepare(self):
        initdb = Path(program("initdb", "postgresql"))
        [port] = free_ports(1)
        self.url = f"postgresql://stook:{self.password}@127.0.0.1:{port}"
        (self.folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(self.folder, self.user)
        setup = [
            initdb,
            "data",
            "--username=stook",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        ]
        subprocess.run(setup, cwd=self.folder, user=self.user, check=True, capture_output=True)
        # Its crashes leave the system running, so whatever it has written stays without fsync.
        return [initdb.with_name("postgres"), "-F", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]

    def probe(self):
        psycopg.connect(f"{self.url}/postgres").close()

    def new_place(self):
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return {"STOOK_DATABASE_URL": f"{self.url}/{name}"}


class MariaDb(Server):
    password = "pass-word-2"

    def prepare(self):
        [self.port] = free_ports(1)
        self.url = f"mariadb://stook:{self.password}@127.0.0.1:{self.port}"
        options = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=4M"]
        options += ["--user=root"] * (os.geteuid() == 0)
        setup = [program("mariadb-install-db", "mariadb-server"), *options, "--skip-test-db"]
        subprocess.run(setup, check=True, capture_output=True)
        (self.folder / "init.sql").write_text(f"GRANT ALL ON *.* TO stook@'127.0.0.1' IDENTIFIED BY '{self.password}';")
        options += [f"--init-file={self.folder}/init.sql", f"--socket={self.folder}/socket", "--skip-name-resolve"]
        options += ["--bind-address=127.0.0.1", f"--port={self.port}", "--character-set-server=utf8mb4"]
        return [program("mariadbd", "mariadb-server"), *options]

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()

    def connect(self, database=None):
        import pymysql

        login = {"user": "stook", "password": self.password, "database": database, "sql_mode": "ANSI_QUOTES"}
        return pymysql.connect(host="127.0.0.1", port=self.port, **login)

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        with self.connect() as db:
            db.cursor().execute(f"CREATE DATABASE {name}")
        return name


class Listener(ThreadingHTTPServer):
    """Keeps what is posted to it, and answers with its ``statuses`` and then with 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            post = httpx.Response(200, content=self.rfile.read(int(self.headers["Content-Length"])))
            post.path = self.path
            self.server.posts.append(post)
            self.send_response_only(self.server.statuses.pop(0) if self.server.statuses else 200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.url, self.posts, self.statuses = f"http://127.0.0.1:{self.server_port}", [], []


class Nats(Server):
    def __init__(self, *options):
        self.options = options

    def prepare(self):
        [self.port] = free_ports(1)
        self.url = f"nats://127.0.0.1:{self.port}"
        return [
            program("nats-server", "nats-server"),
            "-js",
            "-a",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-sd",
            ".",
            *self.options,
        ]

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()

    def new_place(self):
        return {"STOOK_NATS_URL": self.url}


class S3(Server):
    """SeaweedFS."""

    key, secret = "test-key", "test-secret"

    def prepare(self):
        names = [f"-{part}.port{kind}" for part in ("s3", "filer", "master", "volume") for kind in ("", ".grpc")]
        ports = free_ports(len(names))
        self.endpoint, self.filer = (f"http://127.0.0.1:{port}" for port in ports[0:4:2])
        identity = {
            "name": "test",
            "credentials": [{"accessKey": self.key, "secretKey": self.secret}],
            "actions": ["Admin"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = "-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=64"
        options += " -volume.max=32 -s3 -s3.port.iceberg=0 -s3.config=s3.json"
        return [program("weed", "seaweedfs"), "server", *options.split(), *map("{}={}".format, names, ports)]

    def bucket(self, url="s3://stook"):
        credentials = {"access_key_id": self.key, "secret_access_key": self.secret, "region": "us-east-1"}
        return S3Store.from_url(url, endpoint=self.endpoint, client_options={"allow_http": True}, **credentials)

    def probe(self):
        httpx.post(f"{self.filer}/buckets/stook/", trust_env=False)
        self.bucket().put("probe", b"x" * 5000)

    def new_place(self):
        return {
            "STOOK_ARTIFACTS_URL": f"s3://stook/{secrets.token_hex(6)}",
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_REGION": "us-east-1",
        }
