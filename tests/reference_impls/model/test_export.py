import os
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest

from reference_impls import XGBoostRegressor

AWKWARD = 'a "b" \\n &lt; <c>'


@pytest.fixture
def model():
    frame = pd.DataFrame({AWKWARD: [1, 2, 3, 3], "kind": ["x", "x", "x", "y"]})
    return XGBoostRegressor(n_estimators=1, learning_rate=1, reg_lambda=0).fit(frame, [0, 0, 6, 10])


def test_text(model):
    assert model.tree_as_text().splitlines() == [
        f"{AWKWARD} < 3.0 (gain 64)",
        "    yes: value -4 (cover 2)",
        "    no: kind in ['x'] (gain 8)",
        "        yes: value 2 (cover 1)",
        "        no: value 6 (cover 1)",
    ]
    with pytest.raises(IndexError, match="has 1"):
        model.tree_as_text(1)


@pytest.mark.skipif(not (shutil.which("dot") or os.environ.get("CI")), reason="needs Graphviz")
def test_graphviz_draws_names_as_they_are(model):
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=model.tree_as_graphviz().encode(), capture_output=True, check=True
    ).stdout
    texts = [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]
    assert f"{AWKWARD} < 3.0 (gain 64)" in texts
    assert len(texts) == 5 + 4
