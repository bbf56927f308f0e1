"""`--shard K/N`."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from support import REPOSITORY, run, tree, watching


def test_four_shards_at_once_leave_the_final_build_nothing(machine, relay, plain_output):
    shards = [machine() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: shards[k].build("--shard", f"{k + 1}/4"), range(4)))
    compiled = [each["compiled"] for each in results]
    assert sum(compiled) == 80 and max(compiled) <= 21
    assert not any(shard.output.exists() for shard in shards)
    final = machine()
    assert final.build()["compiled"] == 0
    assert tree(final.output) == plain_output


@pytest.mark.parametrize("count", [1, 3, 7])
def test_shares_are_disjoint_whole_and_the_same_anywhere(machine, count):
    def share(number, *flags):
        return set(machine().build("--shard", f"{number}/{count}", "--explain", *flags)["reasons"])

    shares = [share(number) for number in range(1, count + 1)]
    assert len(set().union(*shares)) == sum(map(len, shares)) == 80
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    assert share(count, "-j", "1") == shares[-1]


def test_no_shard_gets_all_of_an_axis_value(project):
    params = "k: {generate_variant_forall: {V: [RANGE: [1, 8]], W: [1, 2, 3, 4]}, shader_variants: [NAME: k]}"
    project.write(
        {"templates/k.glslt": "void main() { int x = $V + 10 * $W; }", "params/k.yaml": params}
    )
    names = project.build("--shard", "1/4", "--explain")["reasons"]
    assert sorted(name[-1] for name in names) == list("11223344")


def test_shards_fill_a_local_cache_and_touch_no_output(machine, plain_output):
    project = machine()
    project.build("--only", "small*")
    before = tree(project.root)
    for number in (1, 2):
        line = project.run("build", "--shard", f"{number}/2", "--depfile", "deps.d").stdout
        assert re.match(rf"40 shaders in shard {number}/2 \((39|40) compiled", line)
    assert tree(project.root) == before
    assert project.build()["compiled"] == 0
    assert tree(project.output) == plain_output


def test_a_shard_offers_what_its_local_cache_had(machine, relay):
    project = machine()
    project.build("--remote-cache", "")
    assert project.build("--shard", "2/2")["remote"] == {"fetched": 0, "stored": 40}
    assert machine().build("--shard", "2/2")["remote"] == {"fetched": 40, "stored": 0}
    final = machine().build()
    assert (final["compiled"], final["diagnostics"]) == (40, [])


@pytest.mark.parametrize(("flags", "shares"), [((), 15), (("-g",), 80)])
def test_variants_with_one_key_are_compiled_by_one_shard(machine, flags, shares):
    def compiled(number):
        project = machine().replace("templates/big.glslt", "${V}", "${V % 5}")
        return project.build("--shard", f"{number}/2", *flags)["compiled"]

    first, second = compiled(1), compiled(2)
    assert first + second == shares and abs(first - second) <= 2


def test_a_shard_may_have_nothing_to_do(machine):
    assert machine().build("--shard", "999999/999999")["shaders"] == 0


def test_only_the_shard_that_has_a_broken_shader_fails(machine):
    project = machine().replace("templates/small.glslt", "y[0] =", "nothing =")
    runs = [project.run("build", "--shard", f"{k}/2", status=None) for k in (1, 2)]
    assert sorted(done.returncode for done in runs) == [0, 1]
    assert "templates/small.glslt:4: error" in runs[0].stderr + runs[1].stderr


@pytest.mark.parametrize("value", ["0/4", "5/4", "1/0", "1", "a/b", "-1/2", "1/2/3", ""])
def test_a_wrong_share_is_refused(machine, value):
    assert "K/N with K from 1 to N" in machine().run("build", f"--shard={value}", status=2).stderr


@pytest.mark.parametrize("flag", ["--check", "--watch"])
def test_it_excludes_the_modes_that_need_an_output(machine, flag):
    assert "exclude each other" in machine().run("build", "--shard", "1/2", flag, status=2).stderr


def test_as_a_setting_it_counts_only_for_a_plain_build(machine):
    project = machine().replace("shadergen.toml", "optimize", 'shard = "1/2"\noptimize')
    program = (
        "import shadergen; print(shadergen.build().shaders, shadergen.build(shard='1/4').shaders)"
    )
    assert run([sys.executable, "-c", program], project.root, env=project.env).stdout == "40 20\n"
    assert "generated" in project.fails("--check")
    with watching(project) as expect:
        expect("80 shaders in generated")


def test_a_watcher_leaves_the_remote_alone_after_its_first_build(machine, relay):
    project = machine()
    with watching(project) as expect:
        expect("remote cache: 0 fetched, 80 stored")
        relay.requests.clear()
        project.replace("templates/mid.glslt", "9.0", "10.0")
        expect("9 compiled")
    assert relay.requests == []


def test_wgsl_has_shards_but_no_use_for_other_machines(project, tmp_path):
    source = "@compute @workgroup_size(%d) fn main() {}\n"
    project.write({f"templates/k{n}.wgsl": source % n for n in range(1, 5)})
    flags = ("--validate", "off", "--remote-cache", tmp_path / "remote")
    assert "WGSL is not compiled" in project.run("build", "--shard", "1/2", *flags).stderr
    assert project.build(*flags)["compiled"] == 2


def test_the_manuals_recipe(machine, relay, plain_output):
    (recipe,) = map(
        yaml.safe_load,
        re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/machines.md").read_text(), re.S),
    )
    env = {name: value for name, value in recipe["env"].items() if name.startswith("SHADERGEN_")}
    for job in recipe["jobs"].values():
        for shard in job.get("strategy", {}).get("matrix", {}).get("shard", [0]):
            _, *arguments = (
                job["steps"][-1]["run"].replace("${{ matrix.shard }}", str(shard)).split()
            )
            project = machine()
            said = project.run(*arguments, env=env).stdout
    assert "(0 compiled" in said and tree(project.output) == plain_output
