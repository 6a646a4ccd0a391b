import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factbound.reading import pdf, read_bytes
from factbound.reading.pdf import page_picture
from tests.support.pdfs import placed, text_at, typeset
from tests.support.reading import prose

KEPT = text_at(70, 700, "The price is 900 pounds.")
SECRET = text_at(70, 600, "We would accept 500 pounds.")


def read(data):
    return read_bytes(data, "offer.pdf")


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(st.booleans(), min_size=8, max_size=8).filter(lambda struck: 0 < sum(struck) < 8))
def test_only_the_struck_words_go(struck):
    words = ["Tenants", "give", "30", "90", "days", "of", "written", "notice"]
    source = " ".join(f"#strike[{word}]" if own else word for word, own in zip(words, struck, strict=True))
    document = read(typeset(f"#underline[Terms]: {source}"))
    assert " ".join(prose(document)).split()[1:] == [
        w for w, own in zip(words, struck, strict=True) if not own
    ]
    assert document.skipped == ("page 1: struck text left out",)


def test_a_revision_with_no_space_before_the_new_words():
    assert prose(read(typeset("Give #strike[30]90 days of notice#strike[ by post]."))) == [
        "Give 90 days of notice."
    ]


def test_a_grid_line_strikes_nothing():
    assert len(prose(read(placed([KEPT + "20 703 m 580 703 l S"])))) == 1


@pytest.mark.parametrize(
    "hidden",
    [
        f"q 1 g {SECRET} Q",
        f"q 3 Tr {SECRET} Q",
        f"{SECRET} 1 g 60 590 300 25 re f",
        f"0 g 60 590 300 25 re f {SECRET}",
        text_at(70, 600, "We would accept 500 pounds.", 0.5),
        text_at(700, 600, "We would accept 500 pounds."),
    ],
    ids=["white", "unpainted", "covered", "blacked out", "tiny", "off the page"],
)
def test_hidden_text_is_left_out(hidden):
    document = read(placed([KEPT + hidden]))
    assert prose(document) == ["The price is 900 pounds."]
    assert document.skipped == ("page 1: hidden text left out",)


def test_a_layer_that_is_off_and_what_a_figure_crops_away():
    resources = "/Resources << /Font << /F1 3 0 R >> /Properties << /L 6 0 R >> /XObject << /X 7 0 R >> >>"
    form = f"<< /Subtype /Form /BBox [0 0 50 50] /Length {len(SECRET)} >>\nstream\n{SECRET}\nendstream"
    layers = "/OCProperties << /OCGs [6 0 R] /D << /OFF [6 0 R] >> >>"
    for hidden in f"/OC /L BDC {SECRET} EMC", "/X Do":
        more = ["<< /Type /OCG /Name (Notes) >>", form]
        document = read(placed([KEPT + hidden], page_entries=resources, catalog=layers, more=more))
        assert prose(document) == ["The price is 900 pounds."]
        assert document.skipped == ("page 1: hidden text left out",)


def test_white_text_on_a_dark_ground_is_read():
    assert len(prose(read(placed([f"{KEPT} 0 0 0.4 rg 60 590 300 25 re f 1 g {SECRET}"])))) == 2


def test_annotations_strike_text_and_comments_are_not_shown():
    struck = "<< /Subtype /StrikeOut /Rect [68 597 220 610] /QuadPoints [68 610 220 610 68 597 220 597] >>"
    document = read(placed([KEPT + SECRET], page_entries=f"/Annots [{struck}]"))
    assert (prose(document), document.skipped) == (
        ["The price is 900 pounds."],
        ("page 1: struck text left out",),
    )
    note = "<< /Subtype /Text /Rect [300 690 320 710] /Contents (Go down to 500.) >>"
    commented = placed([KEPT], page_entries=f"/Annots [{note}]")
    assert read(commented).skipped == ("page 1: comments left out",)
    assert page_picture(commented, 1) == page_picture(placed([KEPT]), 1)


def written(data):
    return [block.text for block in pdf.read(data).blocks]


ANSWERS = ["☐ The stall may sell alcohol.", "☒ The stall may sell hot food."]
STATEMENTS = text_at(90, 670, "The stall may sell alcohol.") + text_at(
    90, 650, "The stall may sell hot food."
)


def test_form_fields():
    fields = [
        "/FT /Tx /T (fee) /V ($640) /Rect [160 695 260 712]",
        "/FT /Btn /T (alcohol) /V /Off /AS /Off /Rect [70 668 82 680] /AP << /N << /Yes 3 0 R >> >>",
        "/FT /Btn /T (food) /V /Yes /AS /Yes /Rect [70 648 82 660] /AP << /N << /Yes 3 0 R >> >>",
    ]
    widgets = " ".join(f"<< /Subtype /Widget {field} >>" for field in fields)
    page = text_at(70, 700, "The yearly fee is ______________ for the stall.") + STATEMENTS
    data = placed([page], page_entries=f"/Annots [{widgets}]", catalog="/AcroForm << /Fields [] >>")
    assert written(data) == ["The yearly fee is $640 for the stall.", *ANSWERS]
    assert prose(read(data))[1:] == ["The stall may sell hot food."]


def test_the_boxes_of_a_printed_form():
    boxes = "70 668 10 10 re S 70 648 10 10 re S 71 653 m 74 650 l 79 657 l S"
    assert written(placed([STATEMENTS + boxes])) == ANSWERS
