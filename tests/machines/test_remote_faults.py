"""Whatever the remote cache does, the build is right, warns once, and shows no credential."""

import json
import re
import signal
import sys
import time

import pytest

from servers import KEY_ID, SECRET
from support import alive, run, started_build, tree, wait_for, warnings_of


def impatient(project, seconds=3):
    return project.replace("shadergen.toml", "= 120", f"= {seconds}")


@pytest.fixture
def survives(plain_output):
    def check(project, cause, *flags, **options):
        result = project.build(*flags, **options)
        (warning,) = warnings_of(result)
        assert "the remote cache" in warning and cause in warning
        assert tree(project.output) == plain_output
        return result

    return check


def test_a_server_that_is_down(machine, relay, s3, survives):
    s3.stop()
    project = machine()
    survives(project, "connection refused", env={"AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3.port}"})
    assert warnings_of(project.build()) == []
    assert "that build warned: the remote cache" in project.run("doctor").stdout


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("after", [2, 5])
def test_a_server_that_stops_in_mid_build(machine, relay, s3, survives, warm, after):
    if warm:
        machine().build()
    relay.requests.clear()
    relay.before_request = lambda method, path: len(relay.requests) >= after and s3.stop()
    survives(machine(), "cannot be ")


def test_one_file_that_cannot_be_read_spoils_only_its_template(machine, tmp_path, survives):
    remote = tmp_path / "remote"
    machine().build("--only", "mid*", "--remote-cache", remote)
    (pack,) = (remote / "packs").iterdir()
    machine().build("--remote-cache", remote)
    pack.unlink()
    pack.mkdir()
    flags = ("--remote-cache", remote, "--remote-read-only")
    assert survives(machine(), "cannot be read: is a directory", *flags)["compiled"] == 9


def test_a_server_that_never_answers(machine, relay, s3, survives):
    s3.freeze()
    survives(impatient(machine()), "the limit `network_seconds`, 3 s")


def test_a_server_that_hangs_on_writes(machine, relay, s3, survives):
    relay.before_request = lambda method, path: method == "PUT" and s3.freeze()
    assert survives(impatient(machine(), 12), "network_seconds")["remote"]["stored"] == 0
    assert "PUT" in dict(relay.requests)


def test_a_server_that_answers_each_request_just_in_time(machine, relay, survives):
    machine().build()
    relay.before_request = lambda method, path: time.sleep(2.5)
    assert survives(impatient(machine()), "too slow")["compiled"] == 80


def test_a_server_that_refuses_writes_is_still_read(machine, relay, s3, survives):
    machine().build("--only", "big*")
    s3.restart("--read-only")
    project = machine()
    result = survives(project, "cannot be written")
    assert (result["compiled"], result["remote"]) == (10, {"fetched": 70, "stored": 0})
    assert "(cannot be written: " in project.run("doctor").stdout


def test_a_certificate_that_is_not_trusted(machine, relay, s3, survives):
    cert, key = s3.folder / "cert.pem", s3.folder / "key.pem"
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-out",
            cert,
            "-keyout",
            key,
            *subject,
        ]
    )
    s3.restart("--cert", cert, "--key", key)
    env = {"AWS_ENDPOINT_URL": f"https://127.0.0.1:{s3.port}"}
    survives(machine(), "its certificate is not trusted", env=env)
    assert machine().build(env={**env, "AWS_CA_BUNDLE": str(cert)})["remote"]["stored"] == 80


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("AWS_ENDPOINT_URL", "127.0.0.1:{port}", "its configuration is invalid"),
        ("AWS_ENDPOINT_URL", "https://127.0.0.1:{port}", "the TLS handshake failed"),
        ("AWS_ACCESS_KEY_ID", "", "no credentials were found"),
    ],
)
def test_a_wrong_environment_is_named(machine, relay, s3, survives, variable, value, cause):
    survives(machine(), cause, env={variable: value.format(port=s3.port)})


def test_slips_of_the_pen(machine):
    assert "with two slashes" in machine().fails("--remote-cache", "s3:/shaders")
    assert "under [limits]" in machine().write({"shadergen.toml": "network_seconds = 3"}).fails()


@pytest.mark.parametrize("url", ["shraed", "file://{root}/shraed"])
def test_doctor_finds_a_misspelled_folder(machine, tmp_path, url):
    flags = ("--remote-cache", url.format(root=tmp_path), "--remote-read-only")
    said = machine().run("doctor", *flags).stdout
    assert "shraed (there is no such folder)" in said


def test_a_limit_as_good_as_none(machine, relay):
    assert impatient(machine(), 10**17).build()["remote"]["stored"] == 80


def test_a_folder_that_cannot_be_made(machine, survives):
    survives(machine(), "not a directory", "--remote-cache", "shadergen.toml/cache")


def test_a_bucket_that_does_not_exist(machine, relay, survives):
    survives(machine(), "NoSuchBucket", "--remote-cache", "s3://misspelled", "--remote-read-only")


DAMAGES = {
    "truncated": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "flipped": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    "a login page": lambda data: b"<html>sign in</html>",
}


@pytest.mark.parametrize("kind", ["packs", "indexes"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_is_noticed_and_mended(machine, relay, s3, survives, kind, damage):
    machine().build()
    files = s3.files(kind)
    for path in files:
        path.write_bytes(DAMAGES[damage](path.read_bytes()))
    s3.restart()
    assert survives(machine(), f"had {len(files)} damaged files")["compiled"] == 80
    mended = machine().build()
    assert (mended["compiled"], mended["diagnostics"]) == (0, [])


def test_a_damaged_pack_that_is_not_needed_is_met_only_once(machine, tmp_path):
    remote = tmp_path / "remote"
    flags = ("--remote-cache", remote, "--only", "mid*")
    machine().build(*flags)
    older = set((remote / "packs").iterdir())
    machine().replace("params/mid.yaml", "9]", "10]").build(*flags)
    (newer,) = set((remote / "packs").iterdir()) - older
    newer.write_bytes(newer.read_bytes()[:40])
    first, second = machine().build(*flags), machine().build(*flags)
    assert (first["compiled"], len(warnings_of(first))) == (0, 1)
    assert (second["compiled"], warnings_of(second)) == (0, [])


def test_an_index_that_another_build_overwrites_is_extended_again(machine, relay, s3):
    ours, theirs = ("--only", "mid*"), ("--only", "mid*", "-g")
    machine().build(*theirs)
    (index,) = s3.files("indexes")
    late_writes = [index.read_bytes()]  # by a build that has read the index before ours wrote it

    def overwrite(method, path):
        is_written = ("PUT", path) in relay.requests
        if late_writes and method == "GET" and "/indexes/" in path and is_written:
            s3.put(path, late_writes.pop())

    relay.requests.clear()
    relay.before_request = overwrite
    assert machine().build(*ours)["diagnostics"] == []
    assert not late_writes
    assert machine().build(*ours)["compiled"] == machine().build(*theirs)["compiled"] == 0


def test_files_that_are_shorter_than_the_server_says(machine, relay, s3, survives):
    machine().build()
    machine().build()
    for path in s3.files():
        path.write_bytes(path.read_bytes()[:40])
    said = warnings_of(survives(impatient(machine(), 10), "s3://shaders/team"))[0]
    assert re.search("cannot be read|damaged file|too slow", said)


@pytest.mark.parametrize("kind", ["packs", "indexes"])
@pytest.mark.parametrize("change", ["swapped", "expired"])
def test_files_that_are_swapped_or_gone_are_only_misses(
    machine, relay, s3, plain_output, kind, change
):
    machine().build()
    files = s3.files(kind)
    contents = [path.read_bytes() for path in files]
    for path, content in zip(files, contents[1:] + contents[:1], strict=True):
        path.write_bytes(content) if change == "swapped" else path.unlink()
    s3.restart()
    project = machine()
    assert project.build()["diagnostics"] == []
    assert tree(project.output) == plain_output


def assert_untold(secret, project, *runs):
    stored = [*tree(project.output).values(), *tree(project.cache).values()]
    assert not any(secret.encode() in data for data in stored)
    assert not any(secret in done.stdout + done.stderr for done in runs)


@pytest.mark.parametrize("secret", [SECRET, "a-wrong-s3cr3t"])
def test_credentials_of_the_environment_go_nowhere(machine, relay, s3, secret):
    project = machine()
    env = {"AWS_SECRET_ACCESS_KEY": secret, "S3FS_LOGGING_LEVEL": "DEBUG"}
    runs = [project.run("build", env=env), project.run("doctor", env=env)]
    assert ("SignatureDoesNotMatch" in runs[0].stderr) == (secret != SECRET)
    assert_untold(secret, project, *runs)
    assert_untold(KEY_ID, project, *runs)
    assert not any(secret.encode() in path.read_bytes() for path in s3.files())


@pytest.mark.parametrize(
    "url",
    [
        "s3://id:hunter2@shaders/x",
        "s3://id:a/hunter2?b@shaders/x",
        "http://me:hunter2@127.0.0.1:{port}/x",
        "http://127.0.0.1:{port}/x?token=hunter2",
        "http://127.0.0.1:{port}/x?who=a@b&token=hunter2",
        "nosuch://me:hunter2@127.0.0.1",
    ],
)
def test_credentials_in_a_url_go_nowhere(machine, relay, url):
    project, flags = machine(), ("--remote-cache", url.format(port=relay.port))
    build = project.run("build", "--only", "small*", *flags, status=None)
    assert "***" in build.stderr
    assert_untold("hunter2", project, build, project.run("doctor", "--json", *flags))


@pytest.mark.parametrize(
    "line",
    ['remote_cach = "%s"', "remote_cache = %s", 'remote_cache = ["%s"]', 'cluster = "%s\\u0001"'],
)
def test_a_mistake_in_the_settings_does_not_quote_them(machine, line):
    project = machine().write({"shadergen.toml": line % "ftp://me:hunter2@127.0.0.1/cache"})
    said = project.fails()
    assert said.startswith("shadergen.toml:1") and "ftp://***@127.0.0.1" in said
    assert "hunter2" not in said


def test_the_rest_of_a_line_with_a_url_is_quoted(machine):
    line = 'defines = {A = "https://a.example/x", B = "a@b"} oops'
    assert line in machine().write({"shadergen.toml": line}).fails()


@pytest.mark.parametrize(
    ("url", "told"),
    [("s4://shaders", "does not know its protocol"), ("needy://shaders", "pip install needyfs")],
)
def test_a_url_that_can_never_work_is_an_error(machine, monkeypatch, url, told):
    setup = "import fsspec; fsspec.register_implementation('needy', 'needyfs.Files', errtxt='pip install needyfs')"
    project = machine().write({"site/sitecustomize.py": setup})
    monkeypatch.setenv("PYTHONPATH", str(project.root / "site"), prepend=":")
    assert told in project.fails("--remote-cache", url)
    assert (
        told
        in json.loads(project.run("doctor", "--json", "--remote-cache", url).stdout)[
            "remote_cache"
        ]["problem"]
    )


@pytest.mark.parametrize(
    ("package", "flag", "extra"),
    [("fsspec", "--remote-cache", "remote"), ("distributed", "--cluster", "cluster")],
)
def test_a_missing_extra_is_named(machine, package, flag, extra):
    project = machine()
    program = f"import sys; sys.modules['{package}'] = None; from shadergen.cli import main; main()"
    done = run(
        [sys.executable, "-c", program, "build", flag, "x"], project.root, 1, env=project.env
    )
    assert f"extra `{extra}`" in done.stderr


@pytest.mark.parametrize("end", [signal.SIGINT, 9])
def test_nothing_outlives_a_build_that_waits_for_the_remote(machine, relay, s3, end):
    s3.freeze()
    with started_build(machine()) as build:
        wait_for(lambda: relay.requests)
        with open(f"/proc/{build.pid}/task/{build.pid}/children") as file:
            children = file.read().split()
        build.send_signal(end)
        assert build.wait(60) == (130 if end == signal.SIGINT else -end)
        assert b"Traceback" not in build.stderr.read()
    assert children
    wait_for(lambda: not any(map(alive, children)))
