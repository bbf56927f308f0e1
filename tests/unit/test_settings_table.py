"""The table of docs/settings.md says what the settings' declarations say."""

import re

from shadergen.model.settings import SETTINGS, Limits, Settings
from support import REPOSITORY

MANUAL = (REPOSITORY / "docs/settings.md").read_text(encoding="utf-8")


def rows_under(heading):
    table = MANUAL.split(f"\n| {heading} |")[1].split("\n\n")[0]
    return [re.split(r"(?<!\\)\| ?", line)[1:-1] for line in table.splitlines()[2:]]


def names_in(cell):
    return re.findall(r"`\[?(\w+)\]?`", cell)


ROWS = [(names_in(name), flag, default) for name, flag, default in rows_under("setting")]


def test_each_setting_and_limit_has_one_row():
    listed = [name for names, _, _ in ROWS for name in names]
    assert sorted([*listed, "limits"]) == sorted(SETTINGS)
    assert [names_in(row[0])[0] for row in rows_under("limit")] == list(Limits._fields)


def test_a_row_has_the_flags_variables_and_choices_of_its_settings():
    for names, cell, _ in ROWS:
        settings = [SETTINGS[name] for name in names]
        assert re.findall(r"`(-[\w-]+)", cell) == [s.flag.split()[0] for s in settings if s.flag]
        assert re.findall(r"SHADERGEN_\w+", cell) == [s.variable for s in settings if s.variable]
        if "\\|" in cell and isinstance(settings[0].reader, tuple):
            assert "\\|".join(settings[0].reader) + "`" in cell


def test_a_row_starts_with_its_default():
    for names, _, cell in ROWS:
        default = Settings._field_defaults[names[0]]
        if names[0] in ("jobs", "cache_dir", "cache_size", "array_names", "emit"):  # in other words
            continue
        if default is False:
            assert cell.startswith("off"), names
        elif default or default == 0:
            assert cell.lstrip("`").startswith(str(default)), names
