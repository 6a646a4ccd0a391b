"""A report as a PDF, set by Typst. The text reaches the template as JSON, and so stays text."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from factbound.core.errors import FactboundError
from factbound.core.report import Report
from factbound.render import fonts
from factbound.render.article import Article
from factbound.render.flow import flow
from factbound.render.labels import direction, primary
from factbound.render.pictures import bitmap, drawing_for_print
from factbound.render.templating import asset
from factbound.render.text import split_at_names


def _with_pieces(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(fields)
    return values | {"pieces": split_at_names(values["text"], values["code"])} if "code" in values else values


def render_pdf(report: Report, folder: Path) -> bytes:
    import typst

    article = Article(report)
    elements = flow(article)
    text = "".join(element.text for element in elements) + "0123456789•"
    with TemporaryDirectory() as temporary:
        root, blocks = Path(temporary), []
        for number, element in enumerate(elements):
            blocks.append(block := asdict(replace(element, figure=None), dict_factory=_with_pieces))
            if not (figure := element.figure):
                continue
            if svg := drawing_for_print(figure, report.language):
                block["figure"] = {"file": f"{number}.svg", "drawn": True}
                data = svg.encode()
            else:
                data, kind, width, height = bitmap(figure, folder)
                block["figure"] = {"file": f"{number}.{kind}", "drawn": False, "size": [width, height]}
            block["figure"]["alt"] = figure.alt or element.words[0].text
            (root / block["figure"]["file"]).write_bytes(data)
        document = {
            "language": primary(report.language),
            "direction": direction("", report.language),
            "serif": fonts.families_for(text, fonts.SERIF, report.language),
            "sans": fonts.families_for(text, fonts.SANS, report.language),
            "blocks": blocks,
        }
        (root / "report.typ").write_text(asset("report.typ"), "utf-8")
        inputs = {"report": json.dumps(document)}
        try:
            return typst.compile(
                root / "report.typ", root=root, font_paths=fonts.installed_fonts(), sys_inputs=inputs
            )
        except typst.TypstError as error:
            raise FactboundError(f"The PDF could not be set: {error.message}") from error
