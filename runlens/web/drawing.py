"""Lays a run's neighbourhood out. Graphviz sees only sizes, so no recorded text reaches it."""

from __future__ import annotations

import threading
from typing import Any

import pygraphviz

from runlens.query.neighbourhood import Neighbourhood
from runlens.render.text import one_line, shorten, width_of

_POINTS_PER_INCH = 72
_HEIGHT, _CHARACTER, _PADDING, _LONGEST_LABEL = 46, 7.3, 24, 26
_one_at_a_time = threading.Lock()  # Graphviz keeps global state


def lay_out(around: Neighbourhood) -> dict[str, Any]:
    """Boxes by their centres, and arrows as SVG paths."""
    numbers = {key: str(at) for at, key in enumerate(around.nodes)}
    arrows = sorted((numbers[a.source], numbers[a.target], a.kind) for a in around.arrows)
    boxes = []
    with _one_at_a_time:
        graph = pygraphviz.AGraph(directed=True, strict=False, rankdir="LR", nodesep=0.2)
        graph.node_attr.update(
            shape="box", fixedsize="true", label="", height=_HEIGHT / _POINTS_PER_INCH
        )
        for key, node in around.nodes.items():
            text = shorten(one_line(node.label), _LONGEST_LABEL, keep_end=True)
            width = round(max(width_of(text), 14) * _CHARACTER + _PADDING)
            graph.add_node(numbers[key], width=width / _POINTS_PER_INCH)
            boxes.append({"node": node, "text": text, "width": width, "height": _HEIGHT})
        for source, target, kind in arrows:
            graph.add_edge(source, target, kind)
        graph.layout("dot")
        *_, whole_width, top = map(float, graph.graph_attr["bb"].split(","))
        centres = [_point(graph.get_node(number).attr["pos"], top) for number in numbers.values()]
        paths = [_path(graph.get_edge(*arrow).attr["pos"], top) for arrow in arrows]
        graph.close()
    return {
        "width": whole_width,
        "height": top,
        "boxes": [box | {"x": x, "y": y} for box, (x, y) in zip(boxes, centres, strict=True)],
        "arrows": [(path, kind) for path, (_, _, kind) in zip(paths, arrows, strict=True)],
    }


def _point(text: str, top: float) -> tuple[float, float]:
    *_, x, y = text.split(",")
    return float(x), round(top - float(y), 1)


def _path(spline: str, top: float) -> str:
    """Graphviz gives the arrow's tip, then a start, then three points for each curve."""
    tip, start, *rest = (
        "{},{}".format(*_point(word, top)) for word in spline.replace("\\\n", "").split()
    )
    return f"M{start} C{' '.join(rest)} L{tip}"
