"""A whole check."""

from __future__ import annotations

import contextlib
import dataclasses
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

from ...errors import InputError
from ...live.link import link
from ...result import Result
from . import regression
from .assumptions import Assumption, Assumptions
from .explain import Explanation
from .journal import CLEAR, Journal, LostError
from .recipes import Maker, Recipe
from .search import Search
from .shrink import Shrinker
from .subject import Subject
from .trial import Kind, Outcome, OutsideError, Trial


@contextlib.contextmanager
def _unnoticed(device: torch.device) -> Iterator[None]:
    """The caller's random numbers stay as they were, and odd inputs cause no warnings."""
    devices = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices), torch.inference_mode(False), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _lacks_gpu(outcome: Outcome) -> bool:
    asks_for_one = re.search(r"(?i)cuda|nvidia|gpu|active driver", outcome.note)
    return outcome.kind is Kind.REFUSED and bool(asks_for_one) and not torch.cuda.is_available()


def _explained(journal: Journal, search: Search, first: Recipe) -> Result:
    shrinker = Shrinker(search, first)
    is_refusal = shrinker.kind is Kind.REFUSED
    if not is_refusal:
        shrinker.shrink()
    needs, test = [] if is_refusal else shrinker.needs(), None
    with contextlib.suppress(OutsideError):  # as it is once the GPU has failed
        trial = Trial(journal.maker, shrinker.recipe)
        test = regression.test_for(trial, journal.outcomes[shrinker.recipe])
    return Explanation(journal).of_failure(first, shrinker.recipe, needs, test)


def _checked(journal: Journal) -> Result:
    """An exception for the user's own inputs is a crash, and for any others a refusal."""
    own, search = dataclasses.replace(journal.maker.own, config=None), Search(journal)
    try:
        journal.needs_finite = Trial(journal.maker, own).is_finite()
    except OutsideError as error:
        raise InputError(f"for the given inputs, the reference raises {error}") from error
    outcome = journal.outcome(own)
    if _lacks_gpu(outcome):
        why = f"there is no GPU here, and the kernel raises {outcome.note}"
        return Explanation(journal).of_pass(Outcome(Kind.UNSURE, why))
    if outcome.severity() >= CLEAR or outcome.kind is Kind.REFUSED:
        return _explained(journal, search, own)
    if outcome.tuning.count < 2:
        journal.outcomes[journal.maker.own] = journal.outcomes.pop(own)
    try:
        first = search.first_failure()
    except LostError:
        first = next(k for k, x in journal.outcomes.items() if x.kind is Kind.CRASH)
    if first and (outcome.is_judged() or journal.outcomes[first].has_failed()):
        return _explained(journal, search, first)
    return Explanation(journal).of_pass(outcome)


def check(
    subject: Subject,
    assume: Iterable[Assumption],
    journal_path: Path | None = None,
    timeout: float = 0,
    runs: int = 2,
) -> Result:
    link()  # without the program, no trial is worth making
    with _unnoticed(subject.device()):
        maker = Maker(subject, Assumptions(subject, assume))
        return _checked(Journal(maker, journal_path, timeout, runs))
