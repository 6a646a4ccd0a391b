"""The value of a table cell, with the sign, scale, unit and period that its table gives it."""

from pydantic import BaseModel


class Value(BaseModel, frozen=True):
    amount: float  # signed, in whole units: "(35)" in a table of millions is -35000000, and 7.5% is 7.5
    step: float  # the worth of the last printed digit, in whole units
    scale: float = 1
    unit: str = ""  # a currency sign or code, "%", or the table's own words, such as "TWh"
    period: str = ""  # as the table names it: "2021", or "Three months ended March 31, 2023"
    text: str  # for readers and prompts: "-$35 million"
