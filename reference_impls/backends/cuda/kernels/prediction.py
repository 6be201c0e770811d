"""Running rows down fitted trees, with a thread for each row and the CPU's steps and feature slots."""

from ....kernels.predict import prediction
from ....kernels.runtime.compiler import Array
from .compiler import cuda, kernel, ported

_follow = ported(prediction.follow)
_or_if_missing = ported(prediction.or_if_missing)


@kernel
def predict(
    flat: Array,
    strides: tuple[int, int],
    trees: Array,
    steps: Array,
    sets: Array,
    left_sets: Array,
    values: Array,
    feature_slots: Array,
    tile_rows: int,
    tiles: Array,
    scores: Array,
) -> None:
    tile = tiles[cuda.grid(1) // tile_rows]
    place = cuda.grid(1) % tile_rows
    for row in range(cuda.grid(1), scores.shape[1], cuda.gridsize(1)):
        for index in range(len(feature_slots)):
            value = flat[row * strides[0] + feature_slots[index].source * strides[1]]
            tile[index * tile_rows + place] = _or_if_missing(value, feature_slots[index].missing)
        for index in range(len(trees)):
            tree = trees[index]
            node = int(tree.root)
            for _ in range(tree.depth):
                node = _follow(steps, sets, left_sets, tile, tree.categorical, node, place)
            for output in range(values.shape[1]):
                scores[tree.output + output, row] += values[node, output]
