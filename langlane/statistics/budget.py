"""Splits the chance of a false proposal over all trials that a task will ever open."""

from collections.abc import Collection
from dataclasses import dataclass

# Holds the share for languages that were not declared, and counts them.
RESERVE = ""


@dataclass
class Account:
    share: float
    uses: int = 0

    def spend(self) -> float:
        """The k-th use gets 1/(k(k+1)) of the share, and these add up to less than the whole."""
        self.uses += 1
        return self.share / (self.uses * (self.uses + 1))


def open_accounts(alpha: float, declared: Collection[str]) -> dict[str, Account]:
    return {language: Account(alpha / (len(declared) + 1)) for language in (*declared, RESERVE)}


def next_threshold(accounts: dict[str, Account], language: str) -> float:
    """Pay for one more trial, whatever its challenger and direction."""
    if language not in accounts:
        accounts[language] = Account(accounts[RESERVE].spend())
    return round(1 / accounts[language].spend(), 6)
