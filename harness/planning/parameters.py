"""From a mode and the user's parameters to the keywords that an estimator is built with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from harness.core.errors import UsageError, unknown
from harness.core.signatures import keywords_of
from harness.plugin_api.specs import Device, EstimatorSpec, Mode
from harness.plugin_api.vocabulary import NAMES, Fixed, Native, Parameters, Vocabulary

from . import modes

_WARM_UP_ROUNDS = 2
_SEED_STEP = 10_000


@dataclass(frozen=True)
class Schedule:
    """How long a booster that stops early may go on, and how to tell it otherwise."""

    rounds: int | None  # the most; None if that is the library's own choice
    patience: int
    translator: _Translator

    def was_too_short(self, kept_rounds: int | None) -> bool:
        return self.rounds is not None and (kept_rounds or 0) > self.rounds - self.patience

    def keywords(self, rounds: int, patience: int | None) -> Parameters | None:
        """None if its vocabulary has no number of rounds."""
        native, unhonoured = self.translator.of_mode({"n_estimators": rounds, "early_stopping_rounds": patience})
        return None if unhonoured else native


@dataclass(frozen=True)
class Resolved:
    keywords: Parameters
    warm_up_keywords: Parameters
    unhonoured: Mapping[str, str]  # what the mode asked for in vain, with the reason
    seed_name: str
    schedule: Schedule | None = None  # if it stops early

    @property
    def stops_early(self) -> bool:
        return self.schedule is not None

    def for_split(self, index: int) -> Resolved:
        """With one seed throughout, its luck would be the same on every split, and pass for a real difference."""
        if not isinstance(seed := self.keywords.get(self.seed_name), int) or index == 0:
            return self
        return replace(self, keywords={**self.keywords, self.seed_name: (seed + index * _SEED_STEP) % 2**31})


def resolve(
    spec: EstimatorSpec, factory: Callable[..., Any], given: Parameters, mode: Mode, threads: int, seed: int
) -> Resolved:
    shared = {"n_jobs": threads, "random_state": seed}
    if spec.vocabulary is None:
        return _resolve_undeclared(spec, factory, {**spec.params, **given}, shared)

    translator = _Translator(spec.name, spec.vocabulary, factory)
    chosen = translator.of_user(spec.params) | translator.of_user(given)
    depth = translator.native_name("max_depth")
    asked = modes.settings_of(mode, spec.vocabulary.family, chosen.get(depth, ...))
    asked |= {name: value for name, value in shared.items() if name in spec.vocabulary.names}
    from_mode, unhonoured = translator.of_mode(asked)
    keywords = {**from_mode, **(spec.vocabulary.matched if mode == "matched" else {}), **chosen}

    for name, reason in (spec.vocabulary.ineffective(keywords) if spec.vocabulary.ineffective else {}).items():
        if name in chosen:
            raise UsageError(f"{spec.name} can't honour {name}={keywords[name]!r}: {reason}.")
        unhonoured[f"{name}={keywords.pop(name)!r}"] = reason
    rounds, patience = (
        keywords.get(translator.native_name(name)) for name in ("n_estimators", "early_stopping_rounds")
    )
    if patience is not None and not (isinstance(patience, int) and patience > 0):
        raise UsageError(f"early_stopping_rounds of {spec.name} must be 1 or more, or None for no early stopping.")
    schedule = Schedule(rounds if isinstance(rounds, int) else None, patience, translator) if patience else None
    if spec.vocabulary.complete:
        keywords = dict(spec.vocabulary.complete(keywords))
    brief, _ = translator.of_mode({"n_estimators": _WARM_UP_ROUNDS})
    seed_name = translator.native_name("random_state") or "random_state"
    return Resolved(keywords, keywords | brief, unhonoured, seed_name, schedule)


def on_device(resolved: Resolved, spec: EstimatorSpec, device: Device) -> Resolved:
    """Only `--device` may choose, or a trial would be measured and labelled as one of the other kind."""
    for name in (spec.cuda or {}).keys() & resolved.keywords.keys():
        if (str(value := resolved.keywords[name]).lower() == "cpu") != (device == "cpu"):
            raise UsageError(f"{spec.name} can't honour {name}={value!r}: --device chooses that for every estimator.")
    own = (spec.cuda or {}) if device == "cuda" else {}
    return replace(
        resolved, keywords={**own, **resolved.keywords}, warm_up_keywords={**own, **resolved.warm_up_keywords}
    )


def _resolve_undeclared(
    spec: EstimatorSpec, factory: Callable[..., Any], chosen: Parameters, shared: Parameters
) -> Resolved:
    named, takes_any = keywords_of(factory)
    for name in chosen:
        if name == "n_jobs":
            raise _own_threads(spec.name, name)
        if name not in named and not takes_any:
            raise unknown(f"parameter of {spec.name}:", name, named)
    keywords = {**{name: value for name, value in shared.items() if name in named}, **chosen}
    return Resolved(keywords, keywords, {}, seed_name="random_state")


def _own_threads(estimator: str, name: str) -> UsageError:
    return UsageError(f"{estimator} can't have its own {name}: --threads gives every estimator the same number.")


@dataclass(frozen=True)
class _Translator:
    estimator: str
    vocabulary: Vocabulary
    factory: Callable[..., Any]

    def native_name(self, name: str) -> str:
        """Empty if the library has none."""
        entry = self.vocabulary.names.get(name)
        return entry.name if isinstance(entry, Native) else entry if isinstance(entry, str) else ""

    def of_mode(self, asked: Parameters) -> tuple[dict[str, Any], dict[str, str]]:
        native, unhonoured = {}, {}
        for name, value in asked.items():
            entry = self.vocabulary.names.get(name)
            if entry is None:
                unhonoured[f"{name}={value!r}"] = "it has no such setting"
            elif not isinstance(entry, Fixed):
                native[self.native_name(name)] = entry.convert(value) if isinstance(entry, Native) else value
            elif value != entry.value:
                unhonoured[f"{name}={value!r}"] = f"it always works as with {name}={entry.value!r}"
        return native, unhonoured

    def of_user(self, given: Parameters) -> dict[str, Any]:
        native: dict[str, Any] = {}
        spelled: dict[str, str] = {}
        for name, value in given.items():
            translated = self._of_shared(name, value) if name in NAMES else {self._own_name(name): value}
            for key in translated:
                if key in spelled:
                    raise UsageError(f"{self.estimator} got both {spelled[key]} and {name}, which are one setting.")
                spelled[key] = name
            if name == "n_jobs" or self.native_name("n_jobs") in translated:
                raise _own_threads(self.estimator, name)
            native |= translated
        return native

    def _of_shared(self, name: str, value: Any) -> dict[str, Any]:
        if name != "n_jobs" and not (value is None or isinstance(value, int | float)):
            raise UsageError(f"{name} of {self.estimator} must be a number or None, not {value!r}.")
        # A plugin's own keyword may share a name with the vocabulary without being declared.
        if name not in self.vocabulary.names and name in keywords_of(self.factory)[0]:
            return {name: value}
        native, unhonoured = self.of_mode({name: value})
        if unhonoured and name != "n_jobs":
            [(setting, reason)] = unhonoured.items()
            raise UsageError(f"{self.estimator} can't honour {setting}: {reason}.")
        return native

    def _own_name(self, name: str) -> str:
        if self.vocabulary.native_names:
            known = dict(self.vocabulary.native_names())
        else:
            named, takes_any = keywords_of(self.factory)
            known = {key: key for key in ([name] if takes_any else named)}
        if name not in known:
            raise unknown(f"parameter of {self.estimator}:", name, [*self.vocabulary.names, *known])
        return known[name]
