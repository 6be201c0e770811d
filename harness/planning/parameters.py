"""From a mode and the user's parameters to the keywords that an estimator is built with."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from harness.core.errors import UnknownParameter, UsageError, unknown
from harness.core.signatures import keywords_of
from harness.plugin_api.specs import Device, EstimatorSpec, Mode
from harness.plugin_api.vocabulary import NAMES, Fixed, Native, Parameters, Vocabulary

from . import modes

_WARM_UP_ROUNDS = 2
_SEED_STEP = 10_000


@dataclass(frozen=True)
class StoppingSchedule:
    """How long a booster that stops early may go on, and how to tell it otherwise."""

    rounds: int | None  # This is the upper limit, or None if the library chooses it.
    patience: int
    translator: _Translator

    def was_too_short(self, kept_rounds: int | None) -> bool:
        return self.rounds is not None and (kept_rounds or 0) > self.rounds - self.patience

    def keywords(self, rounds: int, patience: int | None) -> Parameters | None:
        """Returns the native settings for another schedule, or None if the vocabulary can't express it."""
        native, unhonoured = self.translator.translate_shared(
            {"n_estimators": rounds, "early_stopping_rounds": patience}
        )
        return None if unhonoured else native


@dataclass(frozen=True)
class ResolvedParameters:
    keywords: Parameters
    warm_up_keywords: Parameters
    unhonoured: Mapping[str, str]  # It has the mode's settings that can't be applied, each with the reason.
    seed_name: str
    schedule: StoppingSchedule | None = None  # Only an estimator that stops early has one.

    @property
    def stops_early(self) -> bool:
        return self.schedule is not None

    def for_split(self, index: int) -> ResolvedParameters:
        """Each split gets another seed. One seed's effect on every split would pass for a real difference."""
        seed = self.keywords.get(self.seed_name)
        if not isinstance(seed, int) or index == 0:
            return self
        return replace(self, keywords={**self.keywords, self.seed_name: (seed + index * _SEED_STEP) % 2**31})


def resolve(
    spec: EstimatorSpec, factory: Callable[..., Any], given: Parameters, mode: Mode, threads: int, seed: int
) -> ResolvedParameters:
    """The user's parameters override the spec's, which override the mode's."""
    of_run = {"n_jobs": threads, "random_state": seed}
    vocabulary = spec.vocabulary
    if vocabulary is None:
        return _resolve_undeclared(spec, factory, {**spec.params, **given}, of_run)

    translator = _Translator(spec.name, vocabulary, factory)
    chosen = translator.translate_given(spec.params) | translator.translate_given(given)
    shared = modes.settings_of(mode, vocabulary.family, chosen.get(translator.native_name("max_depth"), ...))
    shared |= {name: value for name, value in of_run.items() if name in vocabulary.names}
    keywords, unhonoured = translator.translate_shared(shared)
    if mode == "matched":
        keywords |= vocabulary.matched
    keywords |= chosen

    ineffective = vocabulary.ineffective(keywords) if vocabulary.ineffective else {}
    for name, reason in ineffective.items():
        if name in chosen:
            raise UsageError(f"{spec.name} can't honour {name}={keywords[name]!r}: {reason}.")
        unhonoured[f"{name}={keywords.pop(name)!r}"] = reason
    schedule = _stopping_schedule(keywords, translator)
    if vocabulary.complete:
        keywords = dict(vocabulary.complete(keywords))
    few_rounds, _ = translator.translate_shared({"n_estimators": _WARM_UP_ROUNDS})
    seed_name = translator.native_name("random_state") or "random_state"
    return ResolvedParameters(keywords, keywords | few_rounds, unhonoured, seed_name, schedule)


def _stopping_schedule(keywords: Parameters, translator: _Translator) -> StoppingSchedule | None:
    patience = keywords.get(translator.native_name("early_stopping_rounds"))
    if patience is None:
        return None
    if not (isinstance(patience, int) and patience > 0):
        raise UsageError(
            f"early_stopping_rounds of {translator.estimator} must be 1 or more, or None for no early stopping."
        )
    rounds = keywords.get(translator.native_name("n_estimators"))
    return StoppingSchedule(rounds if isinstance(rounds, int) else None, patience, translator)


def on_device(resolved: ResolvedParameters, spec: EstimatorSpec, device: Device) -> ResolvedParameters:
    """Only `--device` may choose the device, or a trial would be measured and labelled as the wrong kind."""
    cuda_keywords = spec.cuda or {}
    for name in cuda_keywords.keys() & resolved.keywords.keys():
        value = resolved.keywords[name]
        asks_for_cpu = str(value).lower() == "cpu"
        if asks_for_cpu != (device == "cpu"):
            raise UsageError(f"{spec.name} can't honour {name}={value!r}: --device chooses that for every estimator.")
    if device == "cpu":
        return resolved
    return replace(
        resolved,
        keywords={**cuda_keywords, **resolved.keywords},
        warm_up_keywords={**cuda_keywords, **resolved.warm_up_keywords},
    )


def _resolve_undeclared(
    spec: EstimatorSpec, factory: Callable[..., Any], chosen: Parameters, shared: Parameters
) -> ResolvedParameters:
    named, takes_any = keywords_of(factory)
    for name in chosen:
        if name == "n_jobs":
            raise _threads_refusal(spec.name, name)
        if name not in named and not takes_any:
            raise _unknown_parameter(spec.name, name, named)
    keywords = {**{name: value for name, value in shared.items() if name in named}, **chosen}
    return ResolvedParameters(keywords, keywords, {}, seed_name="random_state")


def _unknown_parameter(estimator: str, name: str, known: Iterable[str]) -> UnknownParameter:
    return UnknownParameter(str(unknown(f"parameter of {estimator}:", name, known)))


def _threads_refusal(estimator: str, name: str) -> UsageError:
    return UsageError(f"{estimator} can't have its own {name}: --threads gives every estimator the same number.")


@dataclass(frozen=True)
class _Translator:
    estimator: str
    vocabulary: Vocabulary
    factory: Callable[..., Any]

    def native_name(self, name: str) -> str:
        """Returns the library's name for a shared parameter, or an empty string if it has none."""
        entry = self.vocabulary.names.get(name)
        if isinstance(entry, Native):
            return entry.name
        return entry if isinstance(entry, str) else ""

    def translate_shared(self, asked: Parameters) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the native settings for shared ones, and the reason for each that has none."""
        native = {}
        unhonoured = {}
        for name, value in asked.items():
            entry = self.vocabulary.names.get(name)
            if entry is None:
                unhonoured[f"{name}={value!r}"] = "it has no such setting"
            elif not isinstance(entry, Fixed):
                native[self.native_name(name)] = entry.convert(value) if isinstance(entry, Native) else value
            elif value != entry.value:
                unhonoured[f"{name}={value!r}"] = f"it always works as with {name}={entry.value!r}"
        return native, unhonoured

    def translate_given(self, given: Parameters) -> dict[str, Any]:
        native: dict[str, Any] = {}
        spelled: dict[str, str] = {}
        for name, value in given.items():
            translated = (
                self._translate_given_shared(name, value) if name in NAMES else {self._checked_native_name(name): value}
            )
            for key in translated:
                if key in spelled:
                    raise UsageError(f"{self.estimator} got both {spelled[key]} and {name}, which are one setting.")
                spelled[key] = name
            if name == "n_jobs" or self.native_name("n_jobs") in translated:
                raise _threads_refusal(self.estimator, name)
            native |= translated
        return native

    def _translate_given_shared(self, name: str, value: Any) -> dict[str, Any]:
        if name != "n_jobs" and not (value is None or isinstance(value, int | float)):
            raise UsageError(f"{name} of {self.estimator} must be a number or None, not {value!r}.")
        # A plugin's own keyword may share a name with the vocabulary without being declared.
        if name not in self.vocabulary.names and name in keywords_of(self.factory)[0]:
            return {name: value}
        native, unhonoured = self.translate_shared({name: value})
        if unhonoured and name != "n_jobs":
            [(setting, reason)] = unhonoured.items()
            raise UsageError(f"{self.estimator} can't honour {setting}: {reason}.")
        return native

    def _checked_native_name(self, name: str) -> str:
        if self.vocabulary.native_names:
            known = dict(self.vocabulary.native_names())
        else:
            named, takes_any = keywords_of(self.factory)
            known = {key: key for key in ([name] if takes_any else named)}
        if name not in known:
            raise _unknown_parameter(self.estimator, name, [*self.vocabulary.names, *known])
        return known[name]
