"""A trial's predictions as a Parquet file, with the truth beside them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from harness.scoring import Predictions

_ROW_COLUMNS = ("row", "truth", "weight")


def to_parquet(predictions: Predictions) -> bytes:
    """The truth of a class is its position, and its probability stands in the column p0, p1, and so on."""
    columns = {"row": predictions.rows, "truth": predictions.truth}
    if predictions.weights is not None:
        columns["weight"] = predictions.weights
    if predictions.prediction.ndim == 1:
        columns["prediction"] = predictions.prediction
    else:
        columns |= {f"p{label}": probabilities for label, probabilities in enumerate(predictions.prediction.T)}
    file = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(columns), file, use_dictionary=["truth"], write_statistics=False)
    return bytes(file.getvalue())


def from_parquet(content: bytes) -> Predictions | None:
    """Returns None if the file is damaged."""
    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).read(use_threads=False)
        columns = {name: table[name].to_numpy() for name in table.column_names}
        probabilities = [values for name, values in columns.items() if name not in _ROW_COLUMNS]
        prediction = columns["prediction"] if "prediction" in columns else np.column_stack(probabilities)
        return Predictions(columns["row"], columns["truth"], prediction, columns.get("weight"))
    except pyarrow.ArrowException, OSError, ValueError, KeyError:
        return None


def as_frame(predictions: Predictions, classes: Sequence[str]) -> pd.DataFrame:
    """Returns the predictions as a table, with the classes by their names."""
    frame = pd.DataFrame({"row": predictions.rows, "truth": predictions.truth, "weight": predictions.weights})
    if predictions.weights is None:
        frame = frame.drop(columns="weight")
    if not classes:
        return frame.assign(prediction=predictions.prediction)
    labels = np.array(classes, object)
    frame = frame.assign(truth=labels[predictions.truth], prediction=labels[predictions.prediction.argmax(axis=1)])
    return frame.join(pd.DataFrame(predictions.prediction, columns=[f"p({label})" for label in classes]))
