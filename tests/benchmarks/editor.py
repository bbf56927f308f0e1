"""The time from a keystroke to its error in `shadergen lsp`, and the server's memory. It needs Linux.

    editor.py FILE [--edits N] [--options JSON]

Each edit puts another mistake at the end of FILE, without saving it.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path


class Client:
    def __init__(self):
        command = [sys.executable, "-m", "shadergen", "lsp"]
        self.server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.server.stdin.flush()

    def wait_for(self, text):
        while True:
            head = b"".join(iter(self.server.stdout.readline, b"\r\n"))
            if text.encode() in self.server.stdout.read(int(head.split()[1])):
                return


def megabytes(pid):
    """Of a process and all below it."""
    try:
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        below = sum(megabytes(child) for each in tasks for child in each.read_text().split())
        return below + int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6
    except OSError:  # it has just ended
        return 0


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--edits", type=int, default=50)
    parser.add_argument("--options", type=json.loads, default={})
    options = parser.parse_args()
    client, uri, text = Client(), options.file.resolve().as_uri(), options.file.read_text()
    client.send("initialize", {"capabilities": {}, "initializationOptions": options.options}, id=1)
    client.wait_for("capabilities")
    document = {"uri": uri, "languageId": "glsl", "version": 0, "text": text}
    client.send("textDocument/didOpen", {"textDocument": document})
    client.wait_for("publishDiagnostics")
    seconds, sizes = [], []
    for edit in range(1, options.edits + 1):
        changes = [{"text": f"{text}\nconst int typed = oops{edit}x;\n"}]
        started = time.perf_counter()
        changed = {"textDocument": {"uri": uri, "version": edit}, "contentChanges": changes}
        client.send("textDocument/didChange", changed)
        client.wait_for(f"oops{edit}x")
        seconds.append(time.perf_counter() - started)
        sizes.append(megabytes(client.server.pid))
    client.server.stdin.close()
    client.server.wait()
    print(f"median {statistics.median(seconds) * 1e3:.0f} ms, slowest {max(seconds) * 1e3:.0f} ms")
    quarter = len(sizes) // 4 or 1
    peaks = (max(sizes[start : start + quarter]) for start in range(0, len(sizes), quarter))
    print("the peak of each quarter:", ", ".join(f"{each:.0f} MB" for each in peaks))


if __name__ == "__main__":
    main()
