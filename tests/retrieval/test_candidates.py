import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from factbound.core.settings import LibrarySettings
from factbound.reading import read_bytes
from factbound.retrieval.candidates import CandidateFinder, FactIndex
from factbound.retrieval.library import open_folders

CHATTER = "\n\n".join(f"Net income of the group in 2023 was discussed at meeting {n}." for n in range(40))


def filing(name, income):
    table = f"| In millions | 2023 |\n|---|---|\n| Goodwill | 9 |\n| Net income | {income:,} |"
    return f"# {name} annual report 2023\n\n{CHATTER}\n\n## Statements\n\n{table}"


def test_the_row_that_a_claim_names_is_found_though_its_number_is_wrong():
    index = FactIndex([read_bytes(filing("Alder", 5727).encode(), "a.md")])
    assert "5,727" in [
        span.text for span in index.search("Net income of the group was $9.9 billion in 2023.")
    ]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(2100, 999_999), st.integers(2, 4))
def test_a_number_is_found_at_any_scale_and_rounding(amount, digits):
    others = "\n\n".join(f"The fund paid out a sum in year {n}." for n in "abcdefghijklmnopqrstuvwxyz")
    index = FactIndex([read_bytes(f"{others}\n\nIt handed over a sum of {amount:,}.".encode(), "a.md")])
    step = 10 ** (len(str(amount)) - digits)
    rounded = (amount + step // 2) // step * step
    assert any(f"{amount:,}" in span.text for span in index.search(f"A sum of {rounded / 1000} thousand"))


def test_the_heading_says_which_of_many_alike_documents_is_meant(tmp_path):
    names = ["Alder", "Birch", "Cedar", "Damson", "Elm", "Fir", "Gorse", "Hazel", "Ivy", "Juniper"]
    for number, name in enumerate(names):
        (tmp_path / f"{number}.md").write_text(filing(name, 3000 + 111 * number))

    async def found():
        finder = CandidateFinder([await open_folders([tmp_path], LibrarySettings(), print)], lambda _: False)
        return [await finder.anywhere("Net income was $1 billion in 2023.", f"{name} memo") for name in names]

    for number, spans in enumerate(asyncio.run(found())):
        assert f"{3000 + 111 * number:,}" in [span.text for span in spans]
