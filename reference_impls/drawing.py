"""A tree as indented text, or as a Graphviz diagram."""

from dataclasses import dataclass

import numpy as np

from .kernels.layout import NONE
from .tables import Categories
from .trees import Tree


@dataclass(frozen=True)
class LabelledTree:
    tree: Tree
    feature_names: list[str]
    categories: Categories

    def label(self, index: int) -> str:
        """A leaf's value, or the condition on which a split sends a row to its first child."""
        node = self.tree.nodes[index]
        if node["left"] == NONE:
            return f"value {self.tree.values[index, 0]:.6g} (cover {node['cover']:.6g})"
        name, missing_left = self.feature_names[node["feature"]], node["missing_left"]
        if node["left_set"] != NONE:
            levels = self.categories.levels[node["feature"]]
            bits = np.unpackbits(self.tree.left_sets[node["left_set"] :], count=len(levels) + 1, bitorder="little")
            test, missing_left = f"in {levels[bits[:-1] > 0].tolist()}", bits[-1]
        else:
            test = _comparison(float(node["threshold"]))
        return f"{name} {test}{' or missing' if missing_left else ''} (gain {node['gain']:.6g})"


def _comparison(threshold: float) -> str:
    """`<= 2.9999999999999996` is the stored form of `< 3.0`."""
    if threshold == np.inf:
        return "is present"
    return min(f"<= {threshold}", f"<  {np.nextafter(threshold, np.inf)}", key=len).replace("  ", " ")


def as_text(labelled: LabelledTree) -> str:
    lines, pending = [], [(0, 0, "")]
    while pending:
        index, depth, answer = pending.pop()
        lines.append(f"{'    ' * depth}{answer}{labelled.label(index)}")
        if (left := int(labelled.tree.nodes["left"][index])) != NONE:
            pending += [(left + 1, depth + 1, "no: "), (left, depth + 1, "yes: ")]
    return "\n".join(lines)


def as_graphviz(labelled: LabelledTree) -> str:
    lines = ["digraph tree {", "    node [shape=box];"]
    for index, left in enumerate(labelled.tree.nodes["left"]):
        label = labelled.label(index).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        lines.append(f'    {index} [label="{label}"{", style=rounded" if left == NONE else ""}];')
        if left != NONE:
            lines += [f'    {index} -> {left} [label="yes"];', f'    {index} -> {left + 1} [label="no"];']
    return "\n".join([*lines, "}"])
