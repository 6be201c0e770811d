"""From a study's findings to its verdict."""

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

Verdict = Literal["holds", "does not hold", "inconclusive"]


def verdict_on(finding: Finding) -> Verdict:
    """By where its whole interval lies. Without an interval it is inconclusive."""
    interval = finding.interval
    if finding.at_least <= interval.low and interval.high <= finding.at_most:
        return "holds"
    return "does not hold" if interval.high < finding.at_least or interval.low > finding.at_most else "inconclusive"


@dataclass(frozen=True)
class Conclusion:
    study: Study
    findings: Sequence[Finding]
    runs: Sequence[Results]
    problem: str = ""  # that cut it short
    details: str = ""

    @property
    def verdict(self) -> Verdict:
        """A claim holds only if every part of it does, for every implementation."""
        verdicts = {verdict_on(finding) for finding in self.findings}
        if "does not hold" in verdicts:
            return "does not hold"
        return "holds" if verdicts == {"holds"} and not self.problem else "inconclusive"

    @property
    def measured(self) -> str:
        quantities: dict[str, list[str]] = {}
        for finding in self.findings:
            subject = f"{finding.subject} {measurement(finding)}, {verdict_on(finding)}"
            quantities.setdefault(f"{finding.quantity}, expected {expectation(finding)}", []).append(subject)
        sentences = [f"{quantity}: {'; '.join(subjects)}." for quantity, subjects in quantities.items()]
        return " ".join([*sentences, *[f"Not finished: {self.problem}"] * bool(self.problem)])


@dataclass(frozen=True)
class Conclusions:
    folder: Path
    each: Sequence[Conclusion]

    @property
    def ok(self) -> bool:
        """Every study was finished. A claim that does not hold is a finding, and no failure."""
        return not any(one.problem for one in self.each)

    @property
    def claims(self) -> pd.DataFrame:
        rows = [(one.study.name, one.study.claim, one.measured, one.verdict) for one in self.each]
        return pd.DataFrame(rows, columns=["study", "claim", "measured", "verdict"])

    @property
    def findings(self) -> pd.DataFrame:
        columns = ["study", "quantity", "subject", "value", "low", "high", "at_least", "at_most", "verdict"]
        rows = [
            (
                one.study.name,
                own.quantity,
                own.subject,
                *vars(own.interval).values(),
                own.at_least,
                own.at_most,
                verdict_on(own),
            )
            for one in self.each
            for own in one.findings
        ]
        return pd.DataFrame(rows, columns=columns)


def conclude(study: Study, lab: Lab) -> Conclusion:
    findings: list[Finding] = []
    try:
        for finding in study.conduct(lab) or ():
            if not isinstance(finding, Finding):
                raise UsageError(f"A study must yield harness.Finding(quantity, subject, interval), not {finding!r}.")
            if not isinstance(finding.interval, Interval):
                raise UsageError(f"{finding.quantity!r} needs an interval, such as trials.mean gives, not a number.")
            findings.append(finding)
        if not findings:
            raise UsageError("It yielded no harness.Finding.")
    except (TrialsFailed, UsageError) as error:
        return Conclusion(study, findings, lab.runs, str(error))
    except Exception as error:
        return Conclusion(study, findings, lab.runs, describe(error), traceback.format_exc())
    return Conclusion(study, findings, lab.runs)


def measurement(finding: Finding) -> str:
    interval = finding.interval
    return f"{interval.value:.4g} ({interval.low:.4g} to {interval.high:.4g})"


def expectation(finding: Finding) -> str:
    if finding.at_most == float("inf"):
        return f"at least {finding.at_least:.4g}"
    has_floor = finding.at_least > float("-inf")
    return f"{finding.at_least:.4g} to {finding.at_most:.4g}" if has_floor else f"at most {finding.at_most:.4g}"
