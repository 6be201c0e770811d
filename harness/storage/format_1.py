"""The reports in a folder of format 1. It has no checksums, so they are known by how they begin."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

_FIRST_TITLES = r"\\?#|Estimator|Column|Parameter|Environment( of [^,]+)?|Dataset|True \\+ predicted"
_BEGINNINGS = {
    "results.csv": r"dataset,estimator,mode,repeat,fold,status,message,n_train,",
    "summary.csv": r"dataset,estimator,mode,rank,metric,score,score_std,",
    "comparisons.csv": r"dataset,metric,better,worse,difference,difference_low,",
    "overall.csv": r"estimator,datasets,mean_rank,mean_rank_low,",
    "bias_variance.csv": r"dataset,estimator,(error|bias|variance),\1_low,",
    "claims.csv": r"study,claim,measured,verdict\n",
    "findings.csv": r"study,quantity,subject,value,low,high,",
    "report.html": r"\s*<!doctype html>\n(.*\n){4}<title>.* · gbdt-harness</title>",
    "exports/*.csv": rf"({_FIRST_TITLES}),|repeat,fold,row,truth,",
    "exports/*.md": rf"\| ({_FIRST_TITLES}).* \|\n\| (:--|--:) \|",
    "exports/*.tex": r"%.*\n\{\\scriptsize\\setlength\{\\tabcolsep\}\{2pt\}",
    "exports/*.svg": r"<\?xml (.*\n){8}   *<dc:format>image/svg\+xml</dc:format>\n *</cc:Work>",
}


def reports_in(folder: Path) -> Iterator[tuple[str, bytes]]:
    """Yields each report's name and content. Reports in a folder without trials were put there by somebody else."""
    with contextlib.suppress(OSError):
        trials = [*folder.glob("trials.jsonl"), *folder.glob("claims.csv")]
        if not any(path.stat().st_size for path in trials):
            return
        for pattern, beginning in _BEGINNINGS.items():
            for path in filter(Path.is_file, folder.glob(pattern)):
                content = path.read_bytes()
                if re.match(beginning.encode(), content):
                    yield path.relative_to(folder).as_posix(), content
