"""A small annual report, with the traps of a real one: parts, segments and a cash flow's changes."""

from python_calamine import CalamineWorkbook


def _table(caption, rows, factor):
    def cell(number):
        return f"({-number * factor:,})" if number < 0 else f"{number * factor:,}"

    body = "".join(
        f"<tr><td>{name}</td>{''.join(f'<td>{cell(each)}</td>' for each in numbers)}</tr>"
        for name, numbers in rows.items()
    )
    head = "<tr><th></th><th>2023</th><th>2022</th><th>2021</th></tr>"
    return f"<table><caption>{caption}</caption>{head}{body}</table>"


def annual_report(name, factor=1, revenue="Total revenue", currency="$", more=None):
    whole = {revenue: (1200, 1000, 900), "Operating income": (150, 120, 110), "Net loss": (-135, -121, -118)}
    tables = {
        "Statement of operations": {"Cost of sales": (700, 600, 550), **whole},
        "Summary": whole,
        "Northern segment": {revenue: (410, 380, 300), "Operating income": (61, 52, 47)},
        "Balance sheet": {"Deferred revenue": (210, 190, 170), "Other assets": (333, 301, 299)},
        **(more or {}),
    }
    return (
        f"<title>{name} Annual Report 2023</title><h1>{name} Annual Report 2023</h1>"
        f"<p>The auditor of {name} is Quill &amp; Ledger LLP. The company bakes bread in nine towns.</p>"
    ) + "".join(_table(f"{title} (in {currency} millions)", rows, factor) for title, rows in tables.items())


def cells_of(workbook, sheet):
    return CalamineWorkbook.from_path(workbook).get_sheet_by_name(sheet).to_python()
