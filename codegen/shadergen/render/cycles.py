"""Finds the cycles among headers that include each other, in time linear in the includes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

Graph = Mapping[str, Iterable[str]]  # each header, and those that it includes


def find_cycles(graph: Graph, label: Callable[[str], str]) -> dict[str, list[str]]:
    """Some header of every cycle, each with a chain of includes that leads back to it.

    The pick is the same whichever way a shader comes in: each strongly connected group, found as
    Kosaraju does, is walked from its first header by `label`.
    """
    includers: dict[str, list[str]] = {path: [] for path in graph}
    for path, children in graph.items():
        for child in children:
            includers[child].append(path)
    unseen = set(graph)
    finished = [path for start in graph for path in _walk(graph, start, unseen)[0]]
    unseen, cycles = set(graph), {}
    for start in reversed(finished):
        if group := _walk(includers, start, unseen)[0]:
            cycles.update(_walk(graph, min(group, key=label), set(group))[1])
    return cycles


def _walk(graph: Graph, start: str, unseen: set[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Depth first, through `unseen`: the headers as they are finished, and the cycles met."""
    finished: list[str] = []
    cycles: dict[str, list[str]] = {}
    chain: list[str] = []
    depths: dict[str, int] = {}
    rests = [iter([start])]
    while rests:
        path = next(rests[-1], None)
        if path is None:
            rests.pop()
            if chain:
                finished.append(chain.pop())
                depths.popitem()
        elif path in unseen:
            unseen.remove(path)
            depths[path] = len(chain)
            chain.append(path)
            rests.append(iter(graph[path]))
        elif path in depths and path not in cycles:
            cycles[path] = [*chain[depths[path] :], path]
    return finished, cycles
