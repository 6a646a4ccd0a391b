"""Standard measures of a company's accounts that a statement names otherwise, or leaves to be worked out."""

from typing import NamedTuple

_INCOMES = ("income", "earnings", "profit", "loss")


class Definition(NamedTuple):
    rows: tuple[str, ...] = ()  # the labels under which statements give it
    formula: str = ""  # for want of a row, as a column of `extract` is written. Operands may be defined too
    paid: bool = False  # a statement may print it as a negative number
    sought: bool = (
        False  # segments repeat its labels, so it is sought by name, and must then have one of them
    )


DEFINITIONS = {
    "Revenue": Definition(("Revenue", "Sales", "Turnover"), sought=True),
    "Operating income": Definition(tuple(f"Operating {each}" for each in _INCOMES), sought=True),
    "Net income": Definition(tuple(f"Net {each}" for each in _INCOMES), sought=True),
    "Inventories": Definition(("Inventories",), sought=True),
    "Operating cash flow": Definition(("Cash from operations",), sought=True),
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
    **dict.fromkeys(("margins", "profitability"), ("Gross margin", "Operating margin", "Net margin")),
    **dict.fromkeys(("sales", "net sales", "total revenue"), ("Revenue",)),
    **dict.fromkeys(("operating profit", "operating earnings"), ("Operating income",)),
    **dict.fromkeys(("profit", "earnings", "net profit", "net earnings"), ("Net income",)),
    "inventory": ("Inventories",),
    "cash generation": ("Operating cash flow", "Free cash flow"),
    **dict.fromkeys(
        (
            "perform",
            "performance",
            "financial performance",
            "financial results",
            "summary",
            "summarise",
            "summarize",
        ),
        ("Revenue", "Operating income", "Net income"),
    ),
}


def defined_measures(phrase: str) -> tuple[str, ...]:
    """The measures that a question's phrase stands for. Empty, if it is no standard name."""
    wanted = phrase.casefold().removesuffix("s")
    return next((each for name, each in NAMES.items() if name.casefold().removesuffix("s") == wanted), ())
