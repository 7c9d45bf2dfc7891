"""The quality grade of one photograph."""

from dataclasses import dataclass

GRADES = ("good", "usable", "reject")


@dataclass(frozen=True)
class Quality:
    label: str
    """One of GRADES. What is no fundus photograph is "reject"."""
    probabilities: dict[str, float]
    is_fundus: bool = True
