"""The generated tables that the studies need beyond the registered ones."""

from typing import Any

import harness

NOISY_SHARE = 0.2
_NOISY_ROWS = 12_000


def small_seen_twice() -> harness.Dataset:
    """The test rows are copies of the training rows, in each of ten repeats."""
    import numpy as np
    from sklearn.datasets import make_classification

    X, y = make_classification(200, 8, n_informative=4, random_state=0)
    return harness.Dataset(np.tile(X, (2, 1)), np.tile(y, 2), splits=[[np.arange(200, 400)]] * 10)


def fifty_features() -> harness.Dataset:
    from sklearn.datasets import make_classification

    return harness.Dataset(*make_classification(10_000, 50, n_informative=20, random_state=1))


def clean_labels() -> harness.Dataset:
    from sklearn.datasets import make_classification

    return harness.Dataset(*make_classification(_NOISY_ROWS, 20, n_informative=10, flip_y=0, random_state=0))


def noisy_labels() -> harness.Dataset:
    import numpy as np

    clean = clean_labels()
    return harness.Dataset(clean.X, clean.y ^ (np.random.default_rng(0).random(_NOISY_ROWS) < NOISY_SHARE))


def meaningless_categories() -> harness.Dataset:
    """Three features with two rows to a level, and labels that have nothing to do with them."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(10_000, size=(20_000, 3))).astype("category")
    return harness.Dataset(X, random.integers(2, size=len(X)))


def bags_of_words(documents: int = 6000, words: int = 20_000, length: int = 80) -> harness.Dataset:
    """TF-IDF of two topics, whose words follow Zipf's law with a small random lean each."""
    import numpy as np
    import scipy.sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    random = np.random.default_rng(0)
    y = np.arange(documents) % 2
    rates = np.exp(random.normal(scale=0.25, size=(2, words))) / np.arange(10, words + 10)
    drawn: Any = [random.choice(words, (documents, length), p=topic / topic.sum()) for topic in rates]
    places = np.arange(documents).repeat(length), np.where(y[:, np.newaxis], drawn[1], drawn[0]).ravel()
    counts = scipy.sparse.csr_matrix((np.ones(documents * length), places), (documents, words))
    return harness.Dataset(TfidfTransformer().fit_transform(counts), y)


def named(load: Any) -> harness.DatasetSpec:
    return harness.DatasetSpec(load.__name__.replace("_", " "), load)
