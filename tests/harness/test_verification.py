def test_every_in_house_model_agrees_with_its_counterpart(command):
    done = command("verify")
    assert done.returncode == 0, done.stdout
    assert "50 of 50 agree" in done.stdout
    assert "the rule of XGBoost" in done.stdout


def test_a_planted_fault_exits_1(command, write):
    fault = """
        import harness, reference_impls.losses as losses
        honest = losses.LogLoss.initial_scores
        losses.LogLoss.initial_scores = lambda *arguments: honest(*arguments) + 1e-3
        @harness.hookimpl
        def harness_comparisons(): return [harness.Comparison("undefined", lambda: harness.Agreement(0, float("nan")))]
    """
    done = command("verify", "--plugin", str(write("fault.py", fault)))
    assert done.returncode == 1
    assert "42 of 51 agree" in done.stdout
