from hypothesis import given
from hypothesis import strategies as st

from factbound.core.documents import Document, Paragraph, Picture, Source, Table
from factbound.reading import read_record
from factbound.retrieval.passages import LONGEST, split_passages, with_headings, word_count

SOURCE = Source(id="s", title="Planets", location="planets.md", sha256="", retrieved="")


def paragraph(sentences, **fields):
    text, offsets = "", []
    for sentence in sentences:
        offsets.append((len(text), len(text) + len(sentence)))
        text += sentence + " "
    return Paragraph(text=text.strip(), sentences=tuple(offsets), **fields)


def passages(*blocks):
    return split_passages(Document(source=SOURCE, blocks=blocks))


@given(
    st.lists(
        st.tuples(st.lists(st.integers(1, 220), max_size=8), st.sampled_from("AB"), st.booleans()),
        max_size=10,
    )
)
def test_every_sentence_is_in_one_passage_of_bounded_length(shapes):
    blocks = [
        paragraph([" ".join(["word"] * size) for size in sizes], headings=(heading,), furniture=furniture)
        for sizes, heading, furniture in shapes
    ]
    document = Document(source=SOURCE, blocks=blocks)
    found = split_passages(document)
    wanted = [span for span in document.spans() if not blocks[span.block].furniture]
    assert [span for passage in found for span in passage.spans] == wanted
    for passage in found:
        assert len({span.headings for span in passage.spans}) == 1
        assert word_count(passage.text) <= LONGEST or len(passage.spans) == 1


def test_short_paragraphs_join_within_a_page_and_a_caption_stands_alone():
    caption = Picture(text="Mars.", sentences=((0, 5),), page=1)
    found = passages(
        paragraph(["One."], page=1), caption, paragraph(["Two."], page=1), paragraph(["Three."], page=2)
    )
    assert [passage.text for passage in found] == ["One.\nTwo.", "Mars.", "Three."]


def test_each_part_of_a_long_table_has_its_caption_and_header():
    rows = tuple((f"Moon {number}", str(number)) for number in range(200))
    found = passages(Table(caption="Moons", columns=("Name", "Days"), rows=rows))
    assert len(found) > 3
    assert sum(len(passage.spans) for passage in found) == 400
    for passage in found:
        assert passage.text.startswith(f"Moons\nName | Days\n{passage.spans[0].text} | ")


def test_chinese_is_divided_though_it_has_no_spaces():
    assert len(passages(paragraph(["金星的大气主要由二氧化碳组成。"] * 60))) > 2


def test_a_short_record_stays_whole():
    assert len(split_passages(read_record("7", '"Venus"\n' + "Venus is the second planet. " * 20))) == 1


def test_the_searched_text_names_its_subject_once():
    (passage,) = passages(paragraph(["It is red."], headings=("Planets", "Mars")))
    assert with_headings(passage) == "Planets: Mars. It is red."
