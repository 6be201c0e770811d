"""From a study's findings to its verdict."""

import math
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from harness.analysis.results import Results
from harness.core.errors import UsageError, describe
from harness.plugin_api.specs import Finding, Study
from harness.statistics.means import Interval

from .trials import Lab, TrialsFailed

type ClaimVerdict = Literal["holds", "does not hold", "inconclusive"]


def verdict_on(finding: Finding) -> ClaimVerdict:
    """Judges a finding by where its whole interval lies. Without an interval it is inconclusive."""
    interval = finding.interval
    if finding.at_least <= interval.low and interval.high <= finding.at_most:
        return "holds"
    if interval.high < finding.at_least or interval.low > finding.at_most:
        return "does not hold"
    return "inconclusive"


@dataclass(frozen=True)
class Conclusion:
    """What one study found."""

    study: Study
    findings: Sequence[Finding]
    runs: Sequence[Results]
    problem: str = ""  # This is the error that cut the study short.
    details: str = ""  # This is its traceback, if it was unexpected.

    @property
    def verdict(self) -> ClaimVerdict:
        """A claim holds only if every part of it does, for every implementation."""
        verdicts = {verdict_on(finding) for finding in self.findings}
        if "does not hold" in verdicts:
            return "does not hold"
        if verdicts == {"holds"} and not self.problem:
            return "holds"
        return "inconclusive"

    @property
    def measured(self) -> str:
        sentences = []
        for findings in grouped_by_quantity(self.findings):
            outcomes = [f"{finding.subject} {_measurement(finding)}, {verdict_on(finding)}" for finding in findings]
            sentences.append(f"{findings[0].quantity}, expected {expectation(findings[0])}: {'; '.join(outcomes)}.")
        if self.problem:
            sentences.append(f"Not finished: {self.problem}")
        return " ".join(sentences)


@dataclass(frozen=True)
class Conclusions:
    """What several studies found, and the folder of their report."""

    folder: Path
    each: Sequence[Conclusion]

    @property
    def ok(self) -> bool:
        """Whether every study was finished. A claim that does not hold is a finding, and no failure."""
        return not any(conclusion.problem for conclusion in self.each)

    @property
    def claims(self) -> pd.DataFrame:
        rows = [
            (conclusion.study.name, conclusion.study.claim, conclusion.measured, conclusion.verdict)
            for conclusion in self.each
        ]
        return pd.DataFrame(rows, columns=["study", "claim", "measured", "verdict"])

    @property
    def findings(self) -> pd.DataFrame:
        columns = ["study", "quantity", "subject", "value", "low", "high", "at_least", "at_most", "verdict"]
        rows = [
            (
                conclusion.study.name,
                finding.quantity,
                finding.subject,
                finding.interval.value,
                finding.interval.low,
                finding.interval.high,
                finding.at_least,
                finding.at_most,
                verdict_on(finding),
            )
            for conclusion in self.each
            for finding in conclusion.findings
        ]
        return pd.DataFrame(rows, columns=columns)


def conclude(study: Study, lab: Lab) -> Conclusion:
    """Conducts a study. An error ends only this study, and the findings before it are kept."""
    findings: list[Finding] = []
    try:
        for finding in study.conduct(lab) or ():
            _check(finding)
            findings.append(finding)
        if not findings:
            raise UsageError("It yielded no harness.Finding.")
    except (TrialsFailed, UsageError) as error:
        return Conclusion(study, findings, lab.runs, str(error))
    except Exception as error:
        return Conclusion(study, findings, lab.runs, describe(error), traceback.format_exc())
    return Conclusion(study, findings, lab.runs)


def _check(finding: object) -> None:
    if not isinstance(finding, Finding):
        raise UsageError(f"A study must yield harness.Finding(quantity, subject, interval), not {finding!r}.")
    if not isinstance(finding.interval, Interval):
        raise UsageError(f"{finding.quantity!r} needs an interval, such as trials.mean gives, not a number.")


def grouped_by_quantity(findings: Sequence[Finding]) -> list[list[Finding]]:
    """The findings of a group have the same quantity and the same expected range."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.quantity, expectation(finding)), []).append(finding)
    return list(groups.values())


def _measurement(finding: Finding) -> str:
    interval = finding.interval
    return f"{interval.value:.4g} ({interval.low:.4g} to {interval.high:.4g})"


def expectation(finding: Finding) -> str:
    if finding.at_most == math.inf:
        return f"at least {finding.at_least:.4g}"
    if finding.at_least == -math.inf:
        return f"at most {finding.at_most:.4g}"
    return f"{finding.at_least:.4g} to {finding.at_most:.4g}"
