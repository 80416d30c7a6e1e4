"""The lists of points that `show --table` gives."""

from contextlib import suppress
from dataclasses import replace

from gpsserve.errors import SelectionError
from gpsserve.grove.grove import Grove, Point
from gpsserve.grove.selection import Selector, matching_paths, select


def best_of_each_path(grove: Grove, selector: Selector) -> list[Point]:
    paths = matching_paths(grove, selector)
    return _selected(grove, [replace(selector, path=path.name) for path in paths])


def best_of_each_size(grove: Grove, selector: Selector) -> list[Point]:
    """List the points that beat every smaller one."""
    sizes = sorted({point.size for point in every_point(grove, selector)})
    points = _selected(grove, [replace(selector, size=size) for size in sizes] or [selector])
    return list({(point.path.name, point.number): point for point in points}.values())


def every_point(grove: Grove, selector: Selector) -> list[Point]:
    if selector.point is not None:
        return best_of_each_path(grove, selector)
    paths = matching_paths(grove, selector)
    points = [Point(grove, path, number) for path in paths for number in path.numbers]
    return [point for point in points if selector.size is None or point.size <= selector.size]


def _selected(grove: Grove, selectors: list[Selector]) -> list[Point]:
    """Pass over a selector that matches nothing, unless all do."""
    points = []
    for selector in selectors:
        with suppress(SelectionError):
            points.append(select(grove, selector))
    return points or [select(grove, selectors[0])]
