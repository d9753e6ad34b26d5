"""What the experiment's code said of a store's trials, kept for readers who do not run it."""

import base64
import json
import logging
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gmmsim.spec.prediction import Prediction
from gmmsim.store.ledger import CellStates, Numbers
from gmmsim.store.own import ANNEX
from gmmsim.store.store import Store

log = logging.getLogger(__name__)

_FILE = f"{ANNEX}/notes.json"
# More reasons than this are not kinds of doubt, and a trial's code must fit in a byte.
_MOST_REASONS = 50
NOT_ASKED, NO_REASON, FIRST_REASON = range(3)


@dataclass
class Reasons:
    """Why a cell's trials are doubted or blamed. A code from FIRST_REASON on is in `reasons`."""

    codes: CellStates = field(default_factory=CellStates)
    reasons: list[str] = field(default_factory=list)

    def add(self, trials: Numbers, reasons: list[str | None]) -> None:
        self.codes.put(trials, list(map(self._code, reasons)))

    def of(self, trials: Numbers) -> NDArray[np.uint8]:
        return self.codes.of(trials)

    def reason(self, code: int) -> str | None:
        return self.reasons[code - FIRST_REASON] if code >= FIRST_REASON else None

    def _code(self, reason: str | None) -> int:
        if reason is None:
            return NO_REASON
        if reason not in self.reasons and len(self.reasons) >= _MOST_REASONS:
            reason = "other"
        if reason not in self.reasons:
            self.reasons.append(reason)
        return FIRST_REASON + self.reasons.index(reason)


@dataclass
class Notes:
    """`answers` and `phrases` are by question, and `reasons` by hook and cell, under the `rule`.

    `predicts` is false if the experiment is known to have no theory. `shapes` names its bounds.
    `code` is the gmmsim that gave all the answers, if one did.
    """

    rule: str = ""
    predicts: bool = True
    shapes: list[str] = field(default_factory=list)
    code: str = ""
    answers: dict[str, Prediction] = field(default_factory=dict)
    phrases: dict[str, list[str]] = field(default_factory=dict)
    reasons: dict[str, Reasons] = field(default_factory=dict)

    @classmethod
    def of(cls, store: Store) -> "Notes | None":
        if (content := store.get(_FILE)) is None:
            return None
        try:
            stored = json.loads(content)
            answers = {key: _answer(each) for key, each in stored["numbers"].items()}
            phrases = {key: [*map(str, texts)] for texts, keys in stored["phrases"] for key in keys}
            return cls(
                rule=str(stored["rule"]),
                predicts=bool(stored["predicts"]),
                shapes=list(map(str, stored["shapes"])),
                code=str(stored.get("code", "")),
                answers=answers,
                phrases=phrases,
                reasons={key: _unpacked(*each) for key, each in stored["reasons"].items()},
            )
        except (ValueError, KeyError, TypeError, AttributeError, zlib.error):
            log.warning("%s is damaged. The next run writes it again.", store.medium.at(_FILE))
            return None

    def keep_in(self, store: Store) -> None:
        questions = defaultdict(list)  # most have one of a few long answers
        for question, phrases in self.phrases.items():
            questions[tuple(phrases)].append(question)
        reasons = {key: _packed(each) for key, each in self.reasons.items()}
        content = vars(self) | {"phrases": list(questions.items()), "reasons": reasons}
        content["numbers"] = {key: _stored(each) for key, each in content.pop("answers").items()}
        store.put(_FILE, json.dumps(content).encode())

    def include(self, other: "Notes") -> None:
        """Take another store's answers where these have none."""
        self.predicts |= other.predicts
        self.shapes = list(dict.fromkeys([*self.shapes, *other.shapes]))
        self.code = self.code if other.code == self.code else ""
        self.answers = other.answers | self.answers
        self.phrases = other.phrases | self.phrases
        for key, theirs in other.reasons.items():
            ours = self.reasons.setdefault(key, Reasons())
            trials = np.flatnonzero(theirs.codes.states) + theirs.codes.first
            if other.rule == self.rule and len(trials):
                new = trials[ours.of(trials) == NOT_ASKED]
                ours.add(new, [theirs.reason(code) for code in theirs.of(new).tolist()])
            else:  # only that there were such reasons still holds
                ours.reasons = ours.reasons or theirs.reasons


def _stored(answer: Prediction) -> object:
    """A bare number, if nothing more was said."""
    return answer.n_star if answer == Prediction(answer.n_star) else answer.as_json()


def _answer(stored: Any) -> Prediction:
    if isinstance(stored, dict):
        return Prediction.from_json(stored)
    return Prediction(None if stored is None else float(stored))


def _packed(cell: Reasons) -> tuple[int, str, list[str]]:
    codes = base64.b64encode(zlib.compress(cell.codes.states.tobytes())).decode()
    return cell.codes.first, codes, cell.reasons


def _unpacked(first: int, packed: str, reasons: list[str]) -> Reasons:
    codes = CellStates(int(first))
    codes.states = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8).copy()
    if codes.states.max(initial=0) >= FIRST_REASON + len(reasons):
        raise ValueError("a doubt has no reason")
    return Reasons(codes, list(map(str, reasons)))
