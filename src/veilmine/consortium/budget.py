"""How many more runs a site takes part in. Results add up, so the number is limited."""

from typing import Annotated

import msgspec

from veilmine.consortium import stored
from veilmine.consortium.state import State
from veilmine.errors import RefusedError
from veilmine.files import write_atomic

DEFAULT_RUNS = 25
_Runs = Annotated[int, msgspec.Meta(ge=0)]


class Balance(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    runs: _Runs
    used: _Runs

    @property
    def left(self) -> int:
        return max(0, self.runs - self.used)


class Budget:
    def __init__(self, state: State, site: str) -> None:
        self._lock = state.lock
        self._path = state.folder / "budget.json"
        self._site = site

    def balance(self) -> Balance:
        with self._lock:
            if not self._path.exists():
                return Balance(stored.FORMAT, DEFAULT_RUNS, 0)
            return stored.load(self._path, Balance, "a budget")

    def check(self) -> Balance:
        balance = self.balance()
        if not balance.left:
            raise RefusedError(
                f"Site {self._site} refuses: its budget of {balance.runs} runs is used up. "
                "Its operator can renew it with `veilmine budget --renew`."
            )
        return balance

    def charge(self) -> None:
        """Takes one run, on disk, or refuses."""
        with self._lock:
            self.set(used=self.check().used + 1)

    def set(self, *, runs: int | None = None, used: int | None = None) -> Balance:
        with self._lock:
            old = self.balance()
            new = Balance(
                stored.FORMAT,
                old.runs if runs is None else runs,
                old.used if used is None else used,
            )
            write_atomic(self._path, msgspec.json.encode(new), private=True)
            return new
