import numpy as np
import pytest

from harness.statistics import ratings


def test_the_critical_difference_is_demsars():
    """His example has four classifiers on fourteen datasets."""
    assert ratings.critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    assert ratings.critical_difference(2, 1) == pytest.approx(1.960, abs=0.001)


def test_cliques_are_the_longest_runs_within_the_difference():
    assert ratings.cliques(np.array([1, 1.5, 2, 2.9, 6]), 1) == [(0, 2), (2, 3)]


def test_bradley_terry_gives_the_published_strengths_of_the_1987_baseball_season():
    """Agresti's example: Milwaukee, Detroit, Toronto, New York, Boston and Cleveland, against Baltimore."""
    wins = np.zeros((7, 7))
    wins[np.triu_indices(7, 1)] = [7, 9, 7, 7, 9, 11, 7, 5, 11, 9, 9, 7, 7, 8, 12, 6, 7, 10, 7, 12, 6]
    strengths = ratings.bradley_terry(wins + np.tril(13 - wins.T, -1))
    assert strengths[:6] - strengths[6] == pytest.approx([1.5814, 1.4364, 1.2945, 1.2476, 1.1077, 0.6839], abs=1e-4)


def test_400_points_are_odds_of_ten_to_one_and_more_datasets_narrow_the_interval():
    def rated(datasets):
        won = np.arange(datasets) % 11 > 0
        return ratings.elo(
            np.array([[[0, first_won], [not first_won, 0]] for first_won in won], float), np.ones(2, bool)
        )

    many = rated(1100)
    few = rated(44)
    assert many.value == pytest.approx([1200, 800], abs=1)
    assert few.low[0] < many.low[0] < many.value[0] < many.high[0] < few.high[0]
