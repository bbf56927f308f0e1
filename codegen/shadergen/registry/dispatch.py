"""The look-up rule. Its twin is `lookup` in the generated C++."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

    from .device import DeviceProfile
    from .interface import Interface

CATCHALL = "catchall"
OVERRIDE = "override"
TUNED = "(tuned)"  # stands in for a key where the tuned shader is listed
_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}  # ASCII only, as in C++


def split_tags(texts: Iterable[str]) -> list[str]:
    """Tags in lower case, in order, each once."""
    tags = "+".join(texts).translate(_LOWER).split("+")
    return [tag for tag in dict.fromkeys(tags) if tag not in ("", CATCHALL)]


def make_key(texts: Iterable[str]) -> str:
    return "+".join(sorted(split_tags(texts))) or CATCHALL


def asked_tags(tags: Iterable[str], device: DeviceProfile | None) -> list[str]:
    """The caller's tags, then those that the device adds."""
    if device is None:
        return split_tags(tags)
    features = split_tags([*device.features, *device.guaranteed])
    return split_tags([*tags, device.vendor, *sorted(features)])


def why_unasked(
    unasked: list[str], device: DeviceProfile | None, features: Mapping[str, str] | None
) -> str:
    """A tag that is a feature comes from the device, so it is not the caller who left it out."""
    names = features if features and device is not None else {}
    causes = []
    if left_out := [tag for tag in unasked if tag not in names]:
        causes.append(f"{'+'.join(left_out)} was not asked for")
    if lacking := [names[tag] for tag in unasked if tag in names]:
        causes.append(f"the device lacks {', '.join(lacking)}")
    return ", and ".join(causes)


def _lacking(key: str, tags: list[str]) -> list[str]:
    return [tag for tag in tags if tag not in key.split("+")]


def decide(
    keys: Mapping[str, str],
    tags: Iterable[str],
    needs: Callable[[str], tuple[Interface, int]],
    device: DeviceProfile | None = None,
    override: str | None = None,
    tuned: Iterable[str] = (),
    features: Mapping[str, str] | None = None,
    exact: bool = False,
) -> tuple[str | None, list[tuple[str, str, str]]]:
    """The winner, if any, and each candidate as (key, shader, why it lost or "").

    `needs` gives a shader's interface and its subgroup size. `tuned` has the best shader first.
    `features` gives the feature's name for each tag that is one.
    """
    own = split_tags(tags)
    asked, needed = asked_tags(own, device), own if exact else []
    if needed and all(_lacking(key, needed) for key in keys):
        tuned = ()  # it stands in for a key that would not do
    position = {tag: index for index, tag in enumerate(asked)}

    def precedence(key: str) -> tuple[int, list[int]]:
        """The lowest wins: more tags first, then tags that were asked for earlier."""
        places = sorted(position.get(tag, len(asked)) for tag in split_tags([key]))
        return -len(places), places

    override = override or keys.get(OVERRIDE)
    candidates: list[tuple[str, str, list[str]]] = []  # key, shader, its tags that nobody asked for
    if override:
        candidates.append((OVERRIDE, override, []))
    candidates += [(TUNED, shader, []) for shader in dict.fromkeys(tuned)]
    for key in sorted(keys.keys() - {OVERRIDE}, key=lambda key: (precedence(key), key)):
        candidates.append((key, keys[key], [t for t in split_tags([key]) if t not in position]))

    winner = winning_key = None
    verdicts = []
    for key, shader, unasked in candidates:
        if unasked:
            why = why_unasked(unasked, device, features)
        elif key not in (OVERRIDE, TUNED) and (absent := _lacking(key, needed)):
            why = f"it lacks {'+'.join(absent)}"
        elif device is not None and (missing := device.lacks(*needs(shader))):
            why = f"the device lacks {', '.join(missing)}"
        elif override and key != OVERRIDE:
            why = "the override comes first"
        elif winning_key is None:
            winner, winning_key, why = shader, key, ""
        elif winning_key == TUNED:
            why = "the tuned shader comes first" if key != TUNED else f"tuning prefers {winner}"
        elif len(split_tags([winning_key])) > len(split_tags([key])):
            why = f"{winning_key} has more tags"
        else:
            why = f"{winning_key} was asked for earlier"
        verdicts.append((key, shader, why))
    return winner, verdicts
