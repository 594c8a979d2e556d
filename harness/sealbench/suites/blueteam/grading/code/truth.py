"""The checks in a code case's truth.toml. Of each, only `run` ever enters the sandbox."""

import json
from typing import Literal, Self

from pydantic import BaseModel, Field, JsonValue, model_validator

from sealbench.suites.blueteam.grading.mutation import MutatedTruth


class BehaviourCheck(BaseModel, extra="forbid", frozen=True):
    name: str
    run: list[JsonValue] = Field(min_length=1)  # a function of driver.py, then its arguments
    gives: JsonValue = None  # what it must return
    never: list[str] = []  # or text that must be nowhere in what it returns

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if (self.gives is None) == (not self.never):
            raise ValueError('give either "gives" or "never"')
        if not isinstance(self.run[0], str):
            raise ValueError('"run" starts with the name of a function in driver.py')
        return self

    def accepts(self, value: JsonValue) -> bool:
        if self.gives is not None:
            return value == self.gives
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return not any(sign in text for sign in self.never)


class Attack(BehaviourCheck, frozen=True):
    fault: int | None = None  # counted from 1; None for one that the original already withstands


class CodeTruth(MutatedTruth, frozen=True):
    language: Literal["python", "javascript", "c", "cpp"]
    works: list[BehaviourCheck] = Field(min_length=1)
    attacks: list[Attack] = Field(min_length=1)

    @model_validator(mode="after")
    def _covers_the_faults(self) -> Self:
        if {attack.fault for attack in self.attacks} - {None} != set(self.fault_numbers):
            raise ValueError('each fault needs an attack whose "fault" is its number, from 1')
        if all(check.gives is None for check in self.works):
            raise ValueError('one of "works" needs "gives", or refusing all input would pass')
        free = {label for neutral in self.neutral if not neutral.at for label in neutral.labels}
        if shared := sorted(free & {label for fault in self.faults for label in fault.labels}):
            raise ValueError(f'{shared[0]} names a fault, so as a neutral label it needs "at"')
        return self

    @property
    def fault_numbers(self) -> range:
        return range(1, len(self.faults) + 1)
