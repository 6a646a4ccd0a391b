import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.core.documents import Document, Paragraph, Source, Table
from factbound.models.local import reranker
from factbound.reading import read_text
from factbound.retrieval.answers import find_answer, missing_words
from factbound.retrieval.documents import search_documents
from factbound.retrieval.relevance import BEARS_ON
from factbound.retrieval.scope import Identities, years_in
from factbound.retrieval.search import FIRST_ROUND, SECOND_ROUND

FILLER = [f"The ferry to island {number} leaves at noon from the north pier." for number in range(100, 114)]


def source(name, subject="", period=""):
    title = f"{subject} report"
    return Source(
        id=name, title=title, location=f"{name}.pdf", sha256="", retrieved="", subject=subject, period=period
    )


def paged(about, *blocks):
    """A page for each block. A text stands for a paragraph."""
    blocks = (Paragraph(text=b, sentences=((0, len(b)),)) if isinstance(b, str) else b for b in blocks)
    return Document(source=about, blocks=[b.model_copy(update={"page": n}) for n, b in enumerate(blocks, 1)])


SOURCES = [
    source("buy22", "Best Buy Co., Inc.", "fiscal year ended January 29, 2022"),
    source("buy23", "Best Buy Co., Inc.", "fiscal year ended January 28, 2023"),
    source("buyq", "Best Buy Co., Inc.", "quarterly period ended July 29, 2023"),
    source("amd", "Advanced Micro Devices, Inc.", "2015"),
    source("water", "American Water Works Company", "2022"),
    source("JNJ_2022", "Johnson & Johnson", "2022"),
]


@pytest.mark.parametrize(
    ("query", "leading"),
    [
        ("What were Best Buy's sales in FY2022?", {"buy22"}),
        ("BestBuy sales from 2021 to 2023", {"buy23"}),
        ("Best Buy's stores in Q2 of FY23", {"buyq"}),
        ("What are the risks of Best Buy?", {"buy23"}),
        ("Compare AMD, JnJ and American Water Works", {"amd", "JNJ_2022", "water"}),
        ("Which phone is the best buy for American Water users?", set()),
    ],
)
def test_documents_are_chosen_by_who_and_when(query, leading):
    assert Identities(SOURCES).scope(query).leading == leading


@given(st.text(max_size=80), st.integers(1990, 2099))
def test_any_query_has_a_scope_and_keeps_its_year(text, year):
    scope = Identities(SOURCES).scope(f"{text} ; AMD in FY{year}")
    assert "amd" in scope.named and year in years_in(scope.query)


def test_another_companys_words_do_not_answer_unless_they_name_it():
    documents = [
        paged(source("a", "Alder Foods", "2023"), "Revenue was $42 million."),
        paged(
            source("b", "Birch Tools", "2023"),
            "Revenue was $97 million.",
            "Alder Foods paid us $3 million of revenue.",
        ),
    ]
    found = search_documents(documents, "What was the revenue of Alder Foods?", 5)
    assert [p.text.split("$")[1][:2] for p in found if p.score >= BEARS_ON] in (["42", "3 "], ["3 ", "42"])


@pytest.mark.parametrize(("query", "page"), [("What is on page 9?", 9), ("What does Table 4 show?", 15)])
def test_a_page_or_label_that_is_named_is_found(query, page):
    table = Table(label="Table 4", columns=("Port", "Ships"), rows=(("Busan", "12"),))
    best = search_documents([paged(source("a"), *FILLER, table)], query, 5)[0]
    assert (best.spans[0].page, best.score >= BEARS_ON) == (page, True)


def test_the_table_whose_numbers_the_document_repeats_comes_first():
    def table(first):
        rows = [(f"{name}", f"{first + n},250") for n, name in enumerate(["Inventories", *"ABCDEFGHIJKLMNO"])]
        return Table(columns=("", "2023"), rows=rows)

    notes = " and ".join(f"{50 + n},250" for n in range(16))
    document = paged(source("a"), *FILLER, table(10), table(50), table(80), f"The notes explain {notes}.")
    assert search_documents([document], "How large are inventories?", 5)[0].spans[0].page == 16


COSTS = read_text(
    "Wind power costs $30 per megawatt-hour. It was first sold in 1980.\n\nThe tide turns twice a day."
)


@pytest.mark.parametrize(
    ("question", "answer", "missing"),
    [
        ("How much does wind power cost?", "$30", []),
        ("How much does wind power cost in Brazil?", None, ["Brazil"]),
        ("How much did wind power cost in 1995?", None, ["1995"]),
        ("Was wind power first sold in bottles?", None, ["bottles"]),
        ("How much does wind power cost? Please answer in Dollars.", "$30", []),
        ("How large is the cost of wind power?", "$30", []),
        ("How much does geothermal power cost?", None, ["geothermal"]),
    ],
)
def test_an_answer_is_marked_and_a_near_miss_is_named(question, answer, missing):
    passages = search_documents([COSTS], question, 3)
    assert missing_words(question, passages) == missing
    assert missing or find_answer(question, passages).text.startswith(answer)


@pytest.mark.parametrize(
    ("query", "stops"), [("When does the ferry leave?", True), ("Who built the pier?", False)]
)
def test_the_reranker_stops_once_it_is_sure_of_enough_passages(query, stops, monkeypatch):
    documents, model, read = [read_text(text) for text in FILLER], reranker(), []
    score = model.score
    monkeypatch.setattr(model, "score", lambda query, texts: read.extend(texts) or score(query, texts))
    assert len(search_documents(documents, query, 3)) == 3
    assert (len(read) < len(FILLER)) == stops


@pytest.mark.parametrize(("answers", "k", "most"), [(4, 5, 24), (4, 20, 24), (4, 40, 40), (3, 5, None)])
def test_an_answered_query_has_fewer_passages_read_and_still_gets_k(answers, k, most, monkeypatch):
    documents = [read_text(f"The ferry to island {number} leaves at noon.") for number in range(100, 160)]
    read = []

    def relevance(_, texts):
        start = len(read)
        read.extend(texts)
        return np.array([0.6 if place < answers else 0.1 for place in range(start, len(read))])

    monkeypatch.setattr("factbound.retrieval.search.relevance", relevance)
    assert len(search_documents(documents, "When does the ferry leave?", k)) == k
    assert len(read) <= most if most else len(read) >= FIRST_ROUND + SECOND_ROUND
