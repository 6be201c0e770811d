"""A tree as indented text, or as a Graphviz diagram."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.inputs import Categories
from ..kernels.runtime.compiler import Array, Record
from ..kernels.shared.layout import NONE
from .trees import Tree


@dataclass(frozen=True)
class LabelledTree:
    tree: Tree
    feature_names: list[str]
    categories: Categories
    classes: Array | None  # the classes, if a leaf's values are votes for them

    def label(self, index: int) -> str:
        """Describe a leaf's values, or a split's test."""
        node = self.tree.nodes[index]
        values = self.tree.values[index]
        if node["left"] == NONE:
            numbers = ", ".join(f"{value:.{6 if abs(value) < 1e6 else 15}g}" for value in values)
            winner = "" if self.classes is None else f"{self.classes[values.argmax()]}, "
            return f"{winner}value {numbers if len(values) == 1 else f'[{numbers}]'} (cover {node['cover']:.6g})"
        test = "" if node["branches"] else f" {self._condition(node)}"
        return f"{self.feature_names[node['feature']]}{test} (gain {node['gain']:.6g})"

    def children(self, index: int) -> list[tuple[int, str]]:
        """Return each child with the answer that leads to it."""
        node = self.tree.nodes[index]
        first = int(self.tree.nodes["left"][index])
        if not node["branches"]:
            return [] if first == NONE else [(first, "yes"), (first + 1, "no")]
        levels = self.categories.levels.get(node["feature"])
        answers = list[str]()
        for threshold in self.tree.nodes["threshold"][first : first + node["branches"]].tolist():
            if np.isnan(threshold):
                answers.append("missing")
            elif levels is not None:
                answers.append(str(levels[int(threshold)]))
            else:
                answers.append("higher" if answers and threshold == np.inf else _comparison(threshold))
        return list(enumerate(answers, first))

    def _condition(self, node: Record) -> str:
        """Describe the condition on which a binary split sends a row to its first child."""
        if node["left_set"] == NONE:
            test = _comparison(float(node["threshold"]))
            missing_left = node["missing_left"]
        else:
            levels = self.categories.levels[node["feature"]]
            stored = self.tree.left_sets[node["left_set"] :]
            if node["set_size"]:
                codes = stored[: 4 * node["set_size"]].view("<u4")
            else:
                codes = np.flatnonzero(np.unpackbits(stored, count=len(levels) + 1, bitorder="little"))
            test = f"in {levels[codes[codes < len(levels)]].tolist()}"
            missing_left = len(levels) in codes
        return f"{test} or missing" if missing_left else test


def _comparison(threshold: float) -> str:
    """Write a threshold with the fewest digits: `<= 2.9999999999999996` is the stored form of `< 3.0`."""
    if threshold == np.inf:
        return "is present"
    above = math.nextafter(threshold, math.inf)
    if len(str(above)) < len(str(threshold)):
        return f"< {above}"
    return f"<= {threshold}"


def as_text(labelled: LabelledTree) -> str:
    lines = []
    pending = [(0, 0, "")]
    while pending:
        index, depth, lead = pending.pop()
        lines.append(f"{'    ' * depth}{lead}{labelled.label(index)}")
        pending += [(child, depth + 1, f"{answer}: ") for child, answer in reversed(labelled.children(index))]
    return "\n".join(lines)


def as_graphviz(labelled: LabelledTree) -> str:
    lines = ["digraph tree {", "    node [shape=box];"]
    for index in range(len(labelled.tree.nodes)):
        children = labelled.children(index)
        lines.append(f"    {index} [label={_quoted(labelled.label(index))}{'' if children else ', style=rounded'}];")
        lines += [f"    {index} -> {child} [label={_quoted(answer)}];" for child, answer in children]
    return "\n".join([*lines, "}"])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
