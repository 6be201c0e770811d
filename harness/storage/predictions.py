"""A trial's predictions as a Parquet file, with the truth beside them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from harness.scoring import Predictions

_ABOUT_ROWS = ("row", "truth", "weight")


def to_parquet(answers: Predictions) -> bytes:
    """The truth of a class is its position, and its probability stands in the column p0, p1, and so on."""
    columns = {"row": answers.rows, "truth": answers.truth}
    if answers.weights is not None:
        columns["weight"] = answers.weights
    if answers.prediction.ndim == 1:
        columns["prediction"] = answers.prediction
    else:
        columns |= {f"p{label}": own for label, own in enumerate(answers.prediction.T)}
    file = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(columns), file, use_dictionary=["truth"], write_statistics=False)
    return bytes(file.getvalue())


def from_parquet(content: bytes) -> Predictions | None:
    """None if it is damaged."""
    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).read(use_threads=False)
        columns = {name: table[name].to_numpy() for name in table.column_names}
        shares = [values for name, values in columns.items() if name not in _ABOUT_ROWS]
        prediction = columns["prediction"] if "prediction" in columns else np.column_stack(shares)
        return Predictions(columns["row"], columns["truth"], prediction, columns.get("weight"))
    except pyarrow.ArrowException, OSError, ValueError, KeyError:
        return None


def as_frame(answers: Predictions, classes: Sequence[str]) -> pd.DataFrame:
    """With the classes by their names."""
    frame = pd.DataFrame({"row": answers.rows, "truth": answers.truth, "weight": answers.weights})
    frame = frame if answers.weights is not None else frame.drop(columns="weight")
    if not classes:
        return frame.assign(prediction=answers.prediction)
    labels = np.array(classes, object)
    frame = frame.assign(truth=labels[answers.truth], prediction=labels[answers.prediction.argmax(axis=1)])
    return frame.join(pd.DataFrame(answers.prediction, columns=[f"p({label})" for label in classes]))
