"""The options of `recover()`, checked once."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, fields
from datetime import timedelta
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from diffvec.errors import DiffvecError
from diffvec.frames.columns import Roles

if TYPE_CHECKING:
    from diffvec.model.weights import Model

METHODS = ("diffvec", "linear", "pchip")
MOST_STEPS = 15
Duration: TypeAlias = pd.Timedelta | Literal["auto"] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    roles: Roles = field(default_factory=Roles)
    every: Duration = "auto"
    max_gap: Duration = "auto"
    method: str = "diffvec"
    history: Any = True
    avoid: Any = None
    model: Model | str | os.PathLike[str] | None = None
    steps: int = 1
    seed: int = 0
    device: str | None = None
    progress: bool | None = None

    @staticmethod
    def of(given: dict[str, Any]) -> Options:
        role_names = {each.name for each in fields(Roles)}
        known = role_names | {each.name for each in fields(Options)} - {"roles"}
        if unknown := given.keys() - known:
            raise TypeError(f"Unknown option {min(unknown)!r}. The options are {sorted(known)}.")
        rest = {name: value for name, value in given.items() if name not in role_names}
        rest |= {name: as_duration(rest[name], name) for name in ("every", "max_gap") if name in rest}
        if rest.get("history", True) is None:
            rest["history"] = False
        return Options(roles=Roles(**{name: given[name] for name in role_names & given.keys()}), **rest)

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise DiffvecError(f"method={self.method!r} is not known. Use one of {list(METHODS)}.")
        if isinstance(self.history, str) and self.history != "own":
            raise DiffvecError(f"history={self.history!r} is not known. Use True, False, 'own', or more tracks.")
        check_count(self.steps, "steps", 1, MOST_STEPS)
        check_count(self.seed, "seed", 0, 2**63 - 1)

    def settings(self) -> dict[str, str]:
        """What a reader of the output needs in order to know how it was made."""
        history = self.history if isinstance(self.history, bool | str) else "archive"
        chosen = {"method": self.method, "every": self.every, "max_gap": self.max_gap, "avoid": self.avoid is not None}
        if self.method == "diffvec":
            chosen |= {"history": history, "steps": self.steps, "seed": self.seed}
        return {name: str(value) for name, value in chosen.items()}


def check_count(value: Any, option: str, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise DiffvecError(f"{option}={value!r} is out of range. Use a whole number from {least} to {most:,}.")


def as_budget(value: Any) -> float:
    """In seconds."""
    duration = as_duration(value, "budget")
    if not isinstance(duration, pd.Timedelta):
        raise DiffvecError(f"budget={value!r} is not a duration. Give one such as '2min'.")
    return duration.total_seconds()


def as_duration(value: Any, option: str) -> Duration:
    if value is None or (isinstance(value, str) and value == "auto"):
        return value
    problem = DiffvecError(
        f"{option}={value!r} is not a positive duration. Give one with its unit, such as '30s' or '2h'."
    )
    has_unit = isinstance(value, str) and (any(map(str.isalpha, value)) or ":" in value)
    if not (has_unit or isinstance(value, timedelta | np.timedelta64 | pd.offsets.Tick)):
        raise problem
    try:
        duration = pd.Timedelta(f"1{value}" if isinstance(value, str) and value.isalpha() else value)
    except (ValueError, OverflowError):
        raise problem from None
    if not duration > pd.Timedelta(0):
        raise problem
    return duration
