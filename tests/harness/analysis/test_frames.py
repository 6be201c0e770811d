from harness.analysis.frames import TRIAL_FIELDS
from harness.storage.records import TrialRecord


def test_every_field_of_a_trial_is_in_exactly_one_group():
    grouped = [name for names in TRIAL_FIELDS.values() for name in names]
    assert sorted(grouped) == sorted(TrialRecord.model_fields)


def test_a_column_keeps_its_type_when_no_trial_has_a_value(stored):
    results = stored({"data": {"broken": ["failed"] * 2}}).results
    dtypes = results.dtypes[["trees", "fit_seconds", "log_loss", "contended"]]
    assert list(dtypes) == ["Int64", "float64", "float64", "bool"]
    assert set(TrialRecord.model_fields) - set(results) == set(TRIAL_FIELDS["omitted"])
