from factbound.reading.builder import DocumentBuilder
from factbound.reading.grids import Grid


def spans(builder):
    return builder.finish(b"", "a", "text/plain").spans()


def test_each_sentence_gets_its_part_of_the_lines():
    builder = DocumentBuilder()
    lines = [("• Rain fell. Wind ble-", (0, 0.1, 0.75, 0.2)), ("w hard.", (0, 0.2, 0.3, 0.3))]
    builder.paragraph("Rain fell. Wind blew hard.", lines=lines)
    first, second = spans(builder)
    assert first.boxes == ((0, 0.1, 0.4, 0.2),)
    assert second.boxes == ((0.4, 0.1, 0.75, 0.2), (0, 0.2, 0.3, 0.3))


def test_cells_get_their_boxes_by_position():
    builder = DocumentBuilder()
    builder.table(Grid("", ("Town", "People"), (("Oban", "8,100"),), ()), boxes=[(), ((0.5, 0, 0.6, 0.1),)])
    assert [span.boxes for span in spans(builder)] == [(), ((0.5, 0, 0.6, 0.1),)]


def test_a_list_item_keeps_its_lead_in_and_outer_items():
    builder = DocumentBuilder()
    builder.paragraph("The policy runs for a year. It does not cover:")
    for depth, text in enumerate(["Water damage from:", "floods"]):
        builder.paragraph(text, "list_item", depth=depth)
    builder.paragraph("Theft", "list_item")
    builder.heading(1, "Claims")
    builder.paragraph("Call us", "list_item")
    assert [span.lead_in for span in spans(builder)[2:]] == [
        "It does not cover:",
        "It does not cover: Water damage from:",
        "It does not cover:",
        "",
    ]
