"""Which things are linked, directly or through others."""

from collections.abc import Iterable


def connected_groups(links: Iterable[Iterable[int]]) -> list[tuple[int, ...]]:
    """The connected groups of the nodes in ``links``, each sorted, in order of their lowest."""
    group_of: dict[int, set[int]] = {}
    for link in links:
        merged: set[int] | None = None
        for node in link:
            group = group_of.setdefault(node, {node})
            if merged is None:
                merged = group
            elif group is not merged:
                merged, absorbed = (merged, group) if len(merged) >= len(group) else (group, merged)
                merged |= absorbed
                group_of.update(dict.fromkeys(absorbed, merged))
    return sorted(tuple(sorted(group)) for group in {id(g): g for g in group_of.values()}.values())
