"""Real servers on loopback: rclone's S3, and a Dask scheduler with worker processes."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import forks
from support import REPOSITORY, freeze, wait_for

RCLONE = REPOSITORY / ".venv/s3/bin/rclone"
KEY_ID, SECRET = "AKIDOFTHETESTS", "s3cr3t/of+the-tests"
_LOOPBACK = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0".split()


def s3_environment(port):
    """Nothing of the machine's own AWS set-up counts, and no metadata service is asked."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


def _start(command, log, **options):
    with open(log, "wb") as file:
        return subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options)


class S3Server:
    """With one bucket, `shaders`."""

    def __init__(self, folder):
        assert RCLONE.exists(), "`sh scripts/with-system.sh true` installs rclone"
        self.folder, self.bucket = folder, folder / "buckets/shaders"
        self.bucket.mkdir(parents=True)
        self._process = None
        self.restart()

    def restart(self, *flags):
        self.stop()
        log = self.folder / "log"
        options = ["--addr", "127.0.0.1:0", "--auth-key", f"{KEY_ID},{SECRET}", "--config", ""]
        self._process = _start([RCLONE, "serve", "s3", self.bucket.parent, *options, *flags], log)
        wait_for(lambda: re.search(r"127.0.0.1:\d+/", log.read_text()))
        self.port = int(re.search(r"127.0.0.1:(\d+)/", log.read_text())[1])

    def freeze(self):
        freeze(self._process)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def put(self, path, data):
        """Through the server, which does not notice a change to its folder at once."""
        remote = f":s3,provider=Rclone,endpoint='http://127.0.0.1:{self.port}':{path.lstrip('/')}"
        keys = ["--s3-access-key-id", KEY_ID, "--s3-secret-access-key", SECRET]
        command = [RCLONE, "rcat", remote, *keys, "--config", ""]
        subprocess.run(command, input=data, env={"HOME": str(self.folder)}, check=True)

    def files(self, kind=""):
        return sorted(
            path
            for path in self.bucket.rglob("*")
            if path.is_file() and kind in str(path.parent.name)
        )


class Relay:
    """Stands before a server, notes each request, and can hold it up or act on it."""

    def __init__(self, server):
        self.requests = []  # method and path
        self.before_request = lambda method, path: None  # called from several threads
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._server.port)) as server,
        ):
            threading.Thread(target=self._pass_on, args=[server, client], daemon=True).start()
            self._pass_on(client, server)

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if line := re.match(rb"([A-Z]+) (\S+) HTTP/1", data):
                    method, path = line[1].decode(), line[2].decode()
                    self.requests.append((method, path))
                    self.before_request(method, path)
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


class DaskCluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.workers = []
        file = self.folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, *environments, threads=1):
        """One for each. Nothing starts it again if it dies."""
        for env in environments:
            name = f"worker{len(self.workers)}"
            own = {"SHADERGEN_CACHE_DIR": str(self.folder / name), **env}
            flags = ["--nthreads", threads, "--no-nanny", "--local-directory", self.folder / name]
            self.workers.append(self._dask("worker", self.address, *flags, log=name, env=own))
        logs = [self.folder / f"worker{index}.log" for index in range(len(self.workers))]
        wait_for(lambda: all("Registered to" in log.read_text() for log in logs))

    def close(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()

    def _dask(self, *arguments, log="scheduler", env=None):
        arguments, env = [*arguments, *_LOOPBACK], {**os.environ, **(env or {})}
        log, command = self.folder / f"{log}.log", [sys.executable, "-m", "dask", *arguments]
        fork = forks.start_dask(arguments, self.folder, env, log)
        return fork or _start(command, log, env=env, cwd=self.folder)
