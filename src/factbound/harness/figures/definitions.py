"""Standard measures of a company's accounts that a statement names otherwise, or leaves to be worked out."""

from typing import NamedTuple

from factbound.checking.wording import term_set


class Definition(NamedTuple):
    rows: tuple[str, ...] = ()  # the labels under which statements give it
    formula: str = ""  # for want of a row, as a column of `extract` is written. Operands may be defined too
    paid: bool = False  # a statement may print it as a negative number


DEFINITIONS = {
    "Cost of sales": Definition(
        (
            "Cost of sales",
            "Cost of revenue",
            "Cost of goods sold",
            "Cost of products sold",
            "Merchandise costs",
        ),
        paid=True,
    ),
    "Gross profit": Definition(("Gross profit",), "[Revenue] - [Cost of sales]"),
    "Gross margin": Definition(("Gross margin percentage",), "[Gross profit] / [Revenue] * 100"),
    "Operating margin": Definition((), "[Operating income] / [Revenue] * 100"),
    "Net margin": Definition((), "[Net income] / [Revenue] * 100"),
    "Inventory turnover": Definition((), "[Cost of sales] / (([Inventories] + previous([Inventories])) / 2)"),
    "Return on assets": Definition(
        (), "[Net income] / (([Total assets] + previous([Total assets])) / 2) * 100"
    ),
    "Current ratio": Definition((), "[Total current assets] / [Total current liabilities]"),
    "Capital expenditures": Definition(
        (
            *(
                f"{paid} {assets}"
                for paid in (
                    "Purchases of",
                    "Additions to",
                    "Payments for",
                    "Payments to acquire",
                    "Acquisition of",
                )
                for assets in ("property and equipment", "property, plant and equipment")
            ),
            "Capital expenditures",
            "Capital spending",
        ),
        paid=True,
    ),
    "Free cash flow": Definition(("Free cash flow",), "[Operating cash flow] - [Capital expenditures]"),
}
# What a question may call one or several of them.
NAMES = {
    **{name: (name,) for name in DEFINITIONS},
    **dict.fromkeys(("capital spending", "capex"), ("Capital expenditures",)),
    **dict.fromkeys(("profit margin", "net profit margin"), ("Net margin",)),
    "margins": ("Gross margin", "Operating margin", "Net margin"),
    **dict.fromkeys(
        ("performance", "financial performance", "financial results", "summary", "summarise", "summarize"),
        ("Revenue", "Operating income", "Net income"),
    ),
}


def defined_measures(phrase: str) -> tuple[str, ...]:
    """The measures that a question's phrase stands for. Empty, if it is no standard name."""
    return next((each for name, each in NAMES.items() if term_set(name) == term_set(phrase)), ())
