import base64
import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factbound.core.errors import UnreadableError
from factbound.reading import load_picture
from factbound.reading.pictures import open_picture
from tests.support.reading import blocks, page, picture_bytes, prose


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("6 × 10<sup>23</sup> kg", "6 × 10²³ kg"),
        ("10<sup>–8</sup> m, −40 °C", "10⁻⁸ m, −40 °C"),
        ("CO<sub>2</sub> and M<sub>Sun</sub>", "CO₂ and M_Sun"),
        ("10<sup>0.5</sup> and e<sup>a+b</sup>", "10^0.5 and e^(a+b)"),
        ("draw <span class='math'>\\(b\\)</span> samples", "draw b samples"),
        ("the 19<sup>th</sup> time", "the 19th time"),
        ("in 1990<sup><a href='#n'>2</a></sup> and 1991<a href='#n'><sup>3</sup></a>", "in 1990 and 1991"),
        (
            "<math><mn>5</mn><mo>×</mo><msup><mn>10</mn><mrow><mo>−</mo><mn>8</mn></mrow></msup></math>",
            "5 × 10⁻⁸",
        ),
        ("<math><mn>1</mn><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "1 1/2"),
        ("un<b>broken</b><span hidden>secret</span><script>x</script> a<br>b", "unbroken a b"),
    ],
)
def test_inline_markup(markup, text):
    assert prose(page(f"<p>{markup}</p>")) == [text]


def test_a_panels_own_caption_stays_with_its_picture():
    panel = "<div><img src='{0}.png'><div class='caption'><p>The ice in {0}.</p></div></div>"
    panels = panel.format("May") + panel.format("June")
    document = page(f"<div class='figure'><p class='title'>Figure 2. The glacier</p>{panels}</div>")
    assert [(block.kind, block.text) for block in document.blocks] == [
        ("picture", "The glacier. The ice in May."),
        ("picture", "The glacier. The ice in June."),
    ]


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=40))
def test_text_stays_letter_for_letter(text):
    assert [block.text for block in page(f"<p>x {html.escape(text)}</p>").blocks] == [f"x {text}"]


_TAGS = "p div table tr td th dl dt dd figure figcaption li h2 sup math b em section img pre a caption thead"


@given(
    st.lists(
        st.sampled_from([f"<{s}{tag}>" for tag in _TAGS.split() for s in ("", "/")] + ["Word ", "12"] * 9)
    )
)
def test_tag_soup_is_read_or_refused(pieces):
    try:
        document = page("".join(pieces))
    except UnreadableError:
        return
    assert all(document.span(span.id) == span for span in document.spans())


def test_headings_anchors_and_chrome():
    document = page(
        """<title>Tides — Sea Guide</title><nav>Home</nav><div class="sphinxsidebar">Search</div>
        <section><h1>Tides<a class="headerlink" href="#t">¶</a></h1>
        <section id="spring"><h2>Spring tides</h2><p>They are high.</p></section>
        <p id="after">The Moon pulls.</p></section><footer>Imprint</footer>"""
    )
    assert document.source.title == "Tides"
    assert [(block.text, block.headings, block.anchor) for block in document.blocks] == [
        ("They are high.", ("Tides", "Spring tides"), "spring"),
        ("The Moon pulls.", ("Tides",), "after"),
    ]


def test_a_term_heads_its_description():
    document = page("<h1>API</h1><dl><dt>run(coro)</dt><dd><p>Runs it.</p></dd></dl><p>Afterwards.</p>")
    assert [(block.headings, block.style) for block in document.blocks] == [
        (("API", "run(coro)"), "definition"),
        (("API",), "prose"),
    ]


def test_table_with_title_spans_and_two_header_rows():
    document = page(
        """<table><caption>Table 2</caption><thead><tr><th colspan=3>Ports</th></tr>
        <tr><th rowspan=2>Name</th><th colspan=2>Cargo</th></tr><tr><th>2020</th><th>2021</th></tr></thead>
        <tr><td>North</td><td colspan=2>5</td></tr><tr><td>South</td><td>7</td></tr></table>"""
    )
    [table] = document.blocks
    assert (table.label, table.caption, table.columns) == (
        "Table 2",
        "Ports",
        ("Name", "Cargo 2020", "Cargo 2021"),
    )
    assert table.rows == (("North", "5", "5"), ("South", "7", ""))
    cell = document.spans()[4]
    assert (cell.text, cell.row_label, cell.column_label) == ("7", "South", "Cargo 2020")


def test_a_layout_table_is_read_as_text():
    assert prose(page("<table><tr><td><h1>A</h1><p>One.</p></td><td>Two.</td></tr></table>")) == [
        "One.",
        "Two.",
    ]


@pytest.mark.parametrize(
    "markup",
    [
        "<figure>{image}<figcaption>{caption}</figcaption></figure>",
        "<div class='figure'><p class='title'><b>{caption}</b></p><div>{image}</div></div>",
        "<p>{image}</p><p>{caption}</p>",
    ],
)
def test_figure_parts(markup):
    image = "<img src='../media/a%20b.png' alt='A bay' width='100%'>"
    caption = "Figure 3.1. The bay at low tide. (credit: Harbour Office, CC BY 4.0)"
    document = page(markup.format(image=image, caption=caption), "book/one.html")
    [picture] = document.blocks
    assert (picture.label, picture.text, picture.alt) == ("Figure 3.1", "The bay at low tide.", "A bay")
    assert (picture.credit, picture.licence) == ("Harbour Office, CC BY 4.0", "CC BY 4.0")
    assert document.shows == (picture.location,) == ("media/a b.png",)


def test_a_sentence_about_a_figure_is_no_caption():
    assert prose(page("<img src=a.png><p>Figure 3 shows the bay.</p>")) == ["Figure 3 shows the bay."]


@pytest.mark.parametrize(
    "source", ["../secret.png", "a/../../secret.png", "%2e%2e/secret.png", "file:///secret.png"]
)
def test_pictures_outside_the_folder_are_refused(source):
    document = page(f"<p>Text.</p><img src='{source}'>")
    assert not blocks(document, "picture")
    assert "outside the folder" in document.skipped[0]


def test_pictures_written_into_the_page_are_loaded_later():
    png = picture_bytes()
    markup = f"""<p>é</p><img src="data:image/png;base64,{base64.b64encode(png).decode()}"><figure>
        <svg viewBox="0 0 4 2"><rect width="4" height="2" fill="blue"/></svg>
        <figcaption>Sea</figcaption></figure>"""
    raster, drawing = (
        load_picture(found, markup.encode(), None) for found in blocks(page(markup), "picture")
    )
    assert raster == png
    assert open_picture(drawing).getpixel((9, 9)) == (0, 0, 255)


@pytest.mark.parametrize(
    "markup",
    [
        "<section><h2>Learning Objectives</h2><p>You should:</p><ul><li>Name the tides</li></ul></section>",
        "<p>After reading this chapter, you should be able to:</p><ul><li>Name the tides</li></ul>",
        "<section><h2>4.7 Review Questions</h2><h3>Tides</h3><p>Name two tides.</p></section>",
        "<section><h2>Literaturverzeichnis</h2><p>Die Gezeiten.</p></section>",
        "<section><h2>参考文献</h2><p>潮汐学。</p></section>",
        "<section><h2>References</h2><p>Tide Office (2001). Tables.</p></section>",
        "<ul><li><a href=a.html>The first chapter</a></li><li><a href=b.html>The second</a></li></ul>",
        "<p>Watch this <a href=v>video</a> of the tide as it comes up the river.</p>",
    ],
)
def test_furniture(markup):
    assert prose(page(f"<h1>Tides</h1>{markup}<p>The Moon raises tides.</p>")) == ["The Moon raises tides."]


@pytest.mark.parametrize("heading", ["Sources", "Problems", "References", "Index", "Objectives", "Exercise"])
def test_real_content_under_a_doubtful_heading_stays(heading):
    assert prose(page(f"<h2>{heading}</h2><p>Wetlands release methane.</p>")) == ["Wetlands release methane."]


def test_chapters_under_a_careless_contents_heading_stay():
    markup = "<h1>Table of Contents</h1><ul><li>Tides</li></ul><h2>Tides</h2><p>They rise.</p>"
    assert prose(page(markup)) == ["They rise."]


def test_deep_nesting_is_read_or_named():
    assert prose(page("<div>" * 1500 + "Deep.")) == ["Deep."]
    with pytest.raises(UnreadableError, match="nested"):
        page("<div>" * 5000 + "Deep.")
