"""What a loss may know about its rows, apart from their scores."""

from dataclasses import dataclass, replace

from ..kernels.runtime.compiler import Array


@dataclass(frozen=True)
class LossContext:
    """Each row's target and weight.

    Rows are selected and divided only through the methods here. So a further column, such as an exposure, needs a
    line in `take`, and rows that must stay together, such as a query's, need `divide` and `blocks` to respect them.
    """

    y: Array
    weights: Array | None = None  # None if every row weighs 1

    @property
    def rows(self) -> int:
        return len(self.y)

    def take(self, rows: slice | Array) -> LossContext:
        return LossContext(self.y[rows], None if self.weights is None else self.weights[rows])

    def with_weights(self, weights: Array | None) -> LossContext:
        return replace(self, weights=weights)

    def divide(self, parts: int) -> list[slice]:
        """Divide the rows into ranges of about equal length, whose gradients can be computed independently."""
        return [slice(self.rows * part // parts, self.rows * (part + 1) // parts) for part in range(parts)]

    def blocks(self, rows: slice, size: int) -> list[slice]:
        """Divide one such range further, into ranges of about `size` rows."""
        return [slice(start, min(start + size, rows.stop)) for start in range(rows.start, rows.stop, size)]
