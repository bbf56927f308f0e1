"""Settings and profiles as pasting and other tools leave them."""

import json

import pytest

SHADER = {"templates/k.glslt": "void main() {}"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("debug\xa0= true", "2:6: error: TOML does not take this no-break space (U+00A0)"),
        ("debug =\xa0true", "2:8: error: TOML does not take this no-break space (U+00A0)"),
        ("\xa0 debug = true", "2:1: error: TOML does not take this no-break space (U+00A0)"),
        ('only = ["a",\u202f"k"]', "2:13: error: TOML does not take this narrow no-break space"),
        ("debug = true\u200b", "2:13: error: TOML does not take this zero width space (U+200B)"),
        ('only = "\xa0" oops', "2:12: error: invalid TOML"),
        ("debug =", "2:8: error: invalid TOML"),
    ],
)
def test_an_invisible_character_is_named_where_it_is_the_fault(project, line, message):
    project.write({**SHADER, "shadergen.toml": f"# harmless\xa0here\n{line}\n"})
    assert f"shadergen.toml:{message}" in project.fails()


@pytest.mark.parametrize("member", ["deviceName", "vendorID", "limits"])
def test_null_in_a_profile_is_as_if_left_out(project, member):
    known = {"deviceName": "G78", "vendorID": 0x13B5, "limits": {"maxPushConstantsSize": 128}}
    blocks = {
        name: {"properties": {"VkPhysicalDeviceProperties": properties}}
        for name, properties in (("known", known), ("null", {member: None}), ("empty", {}))
    }
    profiles = {name: {"capabilities": [name]} for name in blocks}
    profiles["both"] = {"capabilities": ["known", "null"]}
    project.write({**SHADER, "p.json": json.dumps({"capabilities": blocks, "profiles": profiles})})
    project.build()
    load = project.module().DeviceProfile.from_json
    found = {name: load(project.root / "p.json", name) for name in profiles}
    assert found["null"] == found["empty"] and found["both"] == found["known"]
    assert (found["both"].vendor, found["both"].name) == ("mali", "G78")


def with_device(project, vendor, limit):
    properties = {"vendorID": vendor, "limits": {"maxPushConstantsSize": limit}}
    device = json.dumps({"VkPhysicalDeviceProperties": properties})
    return project.write({**SHADER, "p.json": device, "shadergen.toml": 'profiles.p = "p.json"'})


@pytest.mark.parametrize("spell", [float, str, hex])
def test_a_profile_may_spell_its_numbers_otherwise(project, spell):
    with_device(project, spell(0x13B5), spell(128)).build()
    profile = project.module().DeviceProfile.from_json(project.root / "p.json")
    assert (profile.vendor, repr(profile.limits["maxPushConstantsSize"])) == ("mali", "128")


@pytest.mark.parametrize(
    ("vendor", "limit", "message"),
    [
        (0x13B5, float("nan"), "maxPushConstantsSize must be a whole number, not nan"),
        (0x13B5, "n/a", "maxPushConstantsSize must be a whole number, not 'n/a'"),
        ("ARM", 128, "vendorID must be a whole number, not 'ARM'"),
    ],
)
def test_what_is_no_number_in_a_profile_is_named(project, vendor, limit, message):
    assert f"p.json: error: {message}" in with_device(project, vendor, limit).fails()
