"""What `shadergen wrap` does for a build that knows nothing of it.

    wrap.py COMMAND [--setup COMMAND] [--files GLOB] [--clients c python]

Both are lines for a shell, in which {out} is an empty folder, another for each run. The setup is not
timed. Every run must leave the same files there as the one with the real compiler.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WRAP = [sys.executable, "-m", "shadergen", "wrap"]


def build(options, out, prefix, env):
    out.mkdir()
    for line in filter(None, (options.setup, options.command)):
        started = time.perf_counter()
        command = [*prefix, "sh", "-c", line.replace("{out}", str(out))]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(done.stdout + done.stderr)
    code = {path.relative_to(out): path.read_bytes() for path in out.rglob(options.files)}
    if not code:
        sys.exit("the command left no such file in {out}")
    return seconds, code, done.stderr.strip().rpartition("\n")[2]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command")
    parser.add_argument("--setup")
    parser.add_argument("--files", default="*.spv")
    parser.add_argument("--clients", nargs="+", default=["c", "python"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        real, expected, _ = build(options, Path(scratch, "real"), [], os.environ)
        print(f"{'the real compiler':<18}{real:8.2f} s", flush=True)
        for client in options.clients:
            env = {**os.environ, "XDG_RUNTIME_DIR": scratch, "SHADERGEN_WRAP_CLIENT": client}
            env["SHADERGEN_CACHE_DIR"] = f"{scratch}/cache-{client}"
            subprocess.run([*WRAP, "true"], env=env, capture_output=True)  # makes the stand-ins
            for run in ("cold", "again"):
                out = Path(scratch, f"{client}-{run}")
                seconds, code, counts = build(options, out, [*WRAP, "--"], env)
                other = [
                    name.stem for name in {*code, *expected} if code.get(name) != expected.get(name)
                ]
                print(f"{f'{client}, {run}':<18}{seconds:8.2f} s {real / seconds:6.1f}x  {counts}")
                print(f"    other bytes in {other or 'none'}", flush=True)
            subprocess.run([*WRAP, "--stats", "--json", "--stop"], env=env)


if __name__ == "__main__":
    main()
