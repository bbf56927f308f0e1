"""A stand-in for a shader compiler, where its twin client.c cannot be built.

A message has its size in front, in four bytes. A request is fields that each end with a NUL: what
is asked, the working folder's inode and path, the real compiler, and its arguments. While the
server works it sends empty messages. Its answer is parts that each have their size in front: the
outcome, stdout, stderr, and then each file's path and content. The outcome and paths end with NUL.
The outcome goes to the log, and has lines for the code's digest and for a warning.

This text is copied into each stand-in, and its imports are most of what a call costs.
"""

import os
import sys
import time

LOG = "SHADERGEN_WRAP_LOG"  # the variable that names a folder, which gets a file for each call
CALL, PASSED_ON = "call 1", "passed on"
_SILENCE_SECONDS = 5
_START_SECONDS = 20


def fields(*texts: str) -> bytes:
    return b"".join(os.fsencode(text) + b"\0" for text in texts)


def private_folder() -> str:
    """Where servers listen. Empty if there is none that only this user can enter."""
    if sys.platform == "win32":
        folder = os.path.join(os.environ.get("LOCALAPPDATA", ""), "shadergen", "servers")
        os.makedirs(folder, exist_ok=True)
        return folder
    for base in (os.environ.get("XDG_RUNTIME_DIR", ""), "/tmp"):
        folder = f"{base}/shadergen-{os.geteuid()}"
        if base.startswith("/") and len(os.fsencode(base)) <= 56 and os.access(base, os.W_OK):
            os.makedirs(folder, 0o700, exist_ok=True)
            status = os.lstat(folder)
            if status.st_uid == os.geteuid() and status.st_mode & 0o170077 == 0o40000:
                return folder
    return ""


def _server_name(seed: int) -> str:
    """Callers that would set a server up differently, or that see other files, get another."""
    mounts = "/proc/self/ns/mnt"
    name = seed + (os.stat(mounts).st_ino if os.path.exists(mounts) else 0)
    for key, value in os.environ.items():
        if key != LOG and key.startswith(("SHADERGEN_", "LD_", "DYLD_")):
            state = 14695981039346656037
            for byte in os.fsencode(f"{key}={value}"):
                state = (state ^ byte) * 1099511628211 % 2**64
            name += state
    return f"{name % 2**64:016x}"


if sys.platform == "win32":

    def ask(address: str, request: bytes) -> bytes:
        """The file at `address` names a pipe. Raises OSError or EOFError."""
        from multiprocessing.connection import Client

        with open(address, encoding="ascii") as file:
            pipe = file.read()
        with Client(pipe, "AF_PIPE") as server:
            server.send_bytes(request)
            while server.poll(_SILENCE_SECONDS):
                if answer := server.recv_bytes():
                    return answer
        raise TimeoutError

else:

    def ask(address: str, request: bytes) -> bytes:
        """Raises OSError or EOFError."""
        from _socket import AF_UNIX, socket  # `socket` takes five times as long to import

        def receive(size: int) -> bytes:
            data = b""
            while len(data) < size:
                if not (part := server.recv(size - len(data))):
                    raise EOFError
                data += part
            return data

        server = socket(AF_UNIX)
        server.settimeout(_SILENCE_SECONDS)
        server.connect(address)
        server.sendall(len(request).to_bytes(4, "big") + request)
        while not (size := int.from_bytes(receive(4), "big")):
            pass
        return receive(size)


def _take_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _is_running(address: str) -> bool:
    try:
        return bool(ask(address, fields("hello")))
    except (OSError, EOFError):
        return False


def _start(command: list[str], address: str) -> None:
    """Of the calls that find no server, one starts it while the others wait at the lock."""
    from subprocess import DEVNULL, Popen

    child, end = None, time.monotonic() + _START_SECONDS
    with open(f"{address}.lock", "ab") as lock:
        while time.monotonic() < end and not (child and child.poll() is not None):
            is_ours = not child and _take_lock(lock.fileno())
            if _is_running(address):
                return
            if is_ours:
                child = Popen(
                    [*command, address],
                    stdin=DEVNULL,
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                    start_new_session=True,
                    creationflags=0x08000200 if os.name == "nt" else 0,  # no console, own group
                )
            time.sleep(0.01)


def _served(server: list[str], address: str, call: bytes) -> str:
    """Writes what the server answers, and gives the outcome. Raises OSError or EOFError."""
    request = fields(CALL, str(os.stat(".").st_ino)) + call
    try:
        answer = ask(address, request)
    except TimeoutError:
        os.unlink(address)  # it hangs: the next call starts another
        raise
    except (FileNotFoundError, ConnectionRefusedError):
        _start(server, address)
        answer = ask(address, request)
    parts, at = [], 0
    while at < len(answer):
        end = at + 4 + int.from_bytes(answer[at : at + 4], "big")
        parts.append(answer[at + 4 : end])
        at = end
    for path, content in zip(parts[3::2], parts[4::2], strict=True):
        with open(path[:-1], "wb") as file:
            file.write(content)
    for stream, data in ((sys.stdout, parts[1]), (sys.stderr, parts[2])):
        if data and stream:  # the caller may have closed it
            stream.buffer.write(data)
            stream.flush()
    return os.fsdecode(parts[0][:-1])


def _pass_on(folder: str, real: list[str]) -> int:
    # A real compiler that is a wrapper must not come back here.
    os.environ["PATH"] = os.pathsep.join(each for each in os.get_exec_path() if each != folder)
    try:
        if sys.platform == "win32":
            import subprocess

            return subprocess.call([*real, *sys.argv[1:]])
        import signal

        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them
            signal.signal(number, signal.SIG_DFL)
        name = real[0] if real[1:] else os.path.basename(sys.argv[0])  # glslang prints it
        os.execv(real[0], [name, *real[1:], *sys.argv[1:]])
    except OSError as error:
        print(f"shadergen: cannot run {real[0]}: {error.strerror}", file=sys.stderr)
        return 127


def main(folder: str, seed: int, real: list[str], server: list[str]) -> int:
    outcome, call = PASSED_ON, b""
    try:
        call = fields(os.getcwd(), real[-1], *sys.argv[1:])
        if server and (servers := private_folder()):
            outcome = _served(server, os.path.join(servers, _server_name(seed)), call)
    except (OSError, EOFError):
        pass  # if a file cannot be written, the real compiler says why
    if os.path.isdir(log := os.environ.get(LOG, "")):
        try:
            with open(os.path.join(log, f"{time.time_ns() // 1000}-{os.getpid()}"), "wb") as file:
                file.write(fields(outcome) + call)
        except OSError:
            pass
    return _pass_on(folder, real) if outcome.startswith(PASSED_ON) else 0
