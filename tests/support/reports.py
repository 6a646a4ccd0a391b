"""Sample reports that use every feature of the page. The sources are made up; the facts are public."""

import hashlib
import io
from pathlib import Path

from PIL import Image, ImageDraw

from factbound.core.claims import Claim, Evidence
from factbound.core.documents import Source, Unread
from factbound.core.figures import (
    Cell,
    Chart,
    ChartPoint,
    Diagram,
    DiagramEdge,
    Figure,
    KeyFigure,
    ReportTable,
)
from factbound.core.report import SUMMARY, GateNote, Part, Report, Section, StageUsage, Usage
from factbound.render.charts import draw_chart
from factbound.render.diagrams import draw_diagram


def source(title, location, **facts):
    digest = hashlib.sha256(location.encode()).hexdigest()
    return Source(
        id=digest[:12],
        title=title,
        location=location,
        sha256=digest,
        retrieved="2026-03-14T09:00:00Z",
        **facts,
    )


BOOK = source("The Rocky Planets", "books/planets.pdf", published="2021-05-01", media_type="application/pdf")
WEB = source(
    "Where Did the Air of Mars Go?",
    "https://example.org/mars",
    publisher="example.org",
    published="2024-09-12",
)
SHEET = source("Planetary fact sheet", "data/planets.csv")

VENUS = [
    "Venus and Earth began with similar stores of water and carbon.",
    "Closer to the Sun, Venus grew too warm for its oceans to last.",
    "Water vapour trapped more heat, which evaporated more water.",
    "High in the air, sunlight split the vapour, and the hydrogen escaped.",
    "With no rain to wash it out, carbon dioxide built up to 92 bars.",
    "The surface now stays near 464 °C by day and by night.",
]
MARS = [
    "Mars has about a tenth of the mass of Earth.",
    "Its core cooled early, and its magnetic field faded about 4 billion years ago.",
    "The solar wind then stripped away most of its atmosphere.",
    "Dry river valleys show that liquid water once ran there.",
    "Much of the early air may instead be locked in the crust as carbonate.",
]


def sentence(where, sentences, place, page=None):
    return Evidence(
        source=where.id,
        span=f"{where.id}.{len(sentences)}.{place}",
        quote=sentences[place],
        before="".join(f"{text} " for text in sentences[max(place - 2, 0) : place]),
        after="".join(f" {text}" for text in sentences[place + 1 : place + 3]),
        heading="Atmospheres",
        page=page,
    )


def venus(*places):
    return [sentence(BOOK, VENUS, place, page=12) for place in places]


def mars(*places):
    return [sentence(WEB, MARS, place) for place in places]


def cell(row, column, text):
    span = f"{SHEET.id}.0.{sum(f'{row}{column}'.encode())}"
    return [Evidence(source=SHEET.id, span=span, quote=text, row_label=row, column_label=column)]


def chart(form, measure, unit, rows, **options):
    """Each row is (label, value), then perhaps a series and an x."""
    points = [
        ChartPoint(
            **dict(zip(("label", "value", "series", "x"), row, strict=False)),
            shown=f"{row[1]:g}",
            evidence=cell(row[0], measure, f"{row[1]:g}"),
        )
        for row in rows
    ]
    return Chart(form=form, y_label=measure, unit=unit, points=points, **options)


def sample_charts():
    carbon = [(1960, 317), (1970, 326), (1980, 339), (1990, 354), (2000, 370), (2010, 390), (2020, 414)]
    air = {"Earth": (15, -17, -50, -57), "Mars": (-63, -73, -83, -93), "Venus": (464, 424, 385, 348)}
    orbits = [("Mercury", 167, 0.39), ("Venus", 464, 0.72), ("Earth", 15, 1.0), ("Mars", -63, 1.52)]
    visits = [
        ("Mariner 2 flies past Venus", 1962),
        ("Mariner 4 measures the thin air of Mars", 1965),
        ("Venera 7 lands on Venus", 1970),
        ("MAVEN begins to watch Mars lose its air", 2014),
    ]
    gases = [("Nitrogen", 78.1), ("Oxygen", 20.9), ("Argon", 0.93)]
    return {
        "bar": chart("bar", "Mean surface temperature", "°C", [row[:2] for row in orbits], x_label="Planet"),
        "log": chart(
            "bar", "Surface pressure", "bar", [("Venus", 92), ("Earth", 1), ("Mars", 0.006)], log_scale=True
        ),
        "grouped": chart(
            "bar",
            "Share of the air",
            "%",
            [
                ("Venus", 96.5, "Carbon dioxide"),
                ("Venus", 3.5, "Nitrogen"),
                ("Earth", 0.04, "Carbon dioxide"),
                ("Earth", 78.1, "Nitrogen"),
                ("Mars", 95.1, "Carbon dioxide"),
                ("Mars", 2.6, "Nitrogen"),
            ],
        ),
        "line": chart(
            "line",
            "Temperature",
            "°C",
            [
                (f"{5 * step} km", value, name, 5 * step)
                for name, values in air.items()
                for step, value in enumerate(values)
            ],
            x_label="Height (km)",
        ),
        "area": chart(
            "area", "Carbon dioxide in Earth’s air", "ppm", [(str(x), y, "", x) for x, y in carbon]
        ),
        "scatter": chart(
            "scatter",
            "Mean temperature",
            "°C",
            [(name, y, "", x) for name, y, x in orbits],
            x_label="Distance from the Sun (AU)",
        ),
        "share": chart("share", "Share of Earth’s dry air", "%", gases, x_label="Gas"),
        "timeline": chart("timeline", "", "", [(name, year, "", year) for name, year in visits]),
    }


def diagram(form, *links, claim="c3"):
    edges = [
        DiagramEdge(**dict(zip(("start", "end", "label"), link, strict=False)), claim=claim) for link in links
    ]
    return Diagram(form=form, edges=edges)


def sample_diagrams():
    return {
        "cause": diagram(
            "cause",
            ("Stronger sunlight", "Oceans evaporate", "warms"),
            ("Oceans evaporate", "Vapour traps more heat"),
            ("Vapour traps more heat", "Oceans evaporate", "feeds back"),
            ("Oceans evaporate", "Carbon dioxide builds up", "no rain"),
            ("Vapour traps more heat", "A surface at 464 °C"),
            ("Carbon dioxide builds up", "A surface at 464 °C"),
        ),
        "flow": diagram(
            "flow",
            ("The core cools", "The magnetic field fades"),
            ("The magnetic field fades", "Solar wind strips the air"),
            ("Solar wind strips the air", "Pressure and warmth fall", "slowly"),
            ("Pressure and warmth fall", "Rivers dry up", "leads to"),
            claim="link",
        ),
        "hierarchy": diagram(
            "hierarchy",
            ("Planets", "Rocky"),
            ("Planets", "Giant"),
            ("Rocky", "Venus"),
            ("Rocky", "Earth"),
            ("Rocky", "Mars"),
            ("Giant", "Jupiter"),
            ("Giant", "Saturn"),
        ),
    }


def picture(colour="#c8875a"):
    image = Image.new("RGB", (1100, 520), "#0b1020")
    ImageDraw.Draw(image).ellipse((350, 60, 750, 460), fill=colour)
    image.save(data := io.BytesIO(), "png")
    return data.getvalue()


def _claims():
    def claim(id, section, text, evidence=(), verdict="supported", **more):
        return Claim(id=id, section=section, text=text, verdict=verdict, evidence=list(evidence), **more)

    return [
        claim(
            "a1",
            SUMMARY,
            "Venus lay too near the Sun to keep its oceans, so its carbon stayed in the air.",
            venus(1, 4),
        ),
        claim(
            "a2",
            SUMMARY,
            "Mars, small and quick to cool, lost its magnetic field and then most of its gas.",
            mars(0, 1, 2),
        ),
        claim(
            "a3",
            SUMMARY,
            "Distance and size, more than raw material, set the three apart.",
            verdict="analysis",
            premises=["a1", "a2", "c1"],
        ),
        claim("c0", "venus", "The story starts with a likeness.", verdict="framing"),
        claim(
            "c1",
            "venus",
            "Venus started out with about as much water and carbon as Earth.",
            venus(0),
            confirmations=2,
        ),
        claim("c2", "venus", "But it was too warm for oceans to endure.", venus(1)),
        claim("c3", "venus", "The vapour held in heat, and the heat raised more vapour.", venus(2)),
        claim(
            "c4",
            "venus",
            "Its surface pressure is now 92 bars.",
            venus(4) + cell("Venus", "Pressure (bar)", "92"),
        ),
        claim("q1", "venus", VENUS[2], venus(2), quoted=True),
        claim("q2", "venus", VENUS[3], venus(3), quoted=True),
        claim("q3", "venus", VENUS[5], venus(5), quoted=True),
        claim(
            "m1",
            "mars",
            "Most of the Martian air was carried off by the solar wind.",
            mars(2),
            disputed_by=[sentence(BOOK, MARS, 4, 31)],
        ),
        claim(
            "m2",
            "mars",
            "The planet appears as a rust-coloured disc.",
            verdict="read_from_image",
            figure="photo",
        ),
        claim(
            "m3", "mars", "Rivers once flowed across it.", mars(3), "unchecked", reason="The budget ran out."
        ),
        claim("m4", "mars", "Mars has roughly a tenth of Earth’s mass.", mars(0)),
        claim("m5", "mars", "Its field died some 4 billion years ago.", mars(1)),
        claim("link", "mars", "Once the field had faded, the solar wind removed the air.", mars(1, 2)),
        claim(
            "worlds-caption",
            "today",
            "Air at the surface",
            cell("Venus", "Pressure (bar)", "92"),
            "unchecked",
        ),
        claim("e1", "today", "Earth’s air is mostly nitrogen.", cell("Nitrogen", "Share (%)", "78.1")),
    ]


def _figures(folder):
    places = {"log": "venus", "cause": "venus", "flow": "mars"}
    figures, files = [], {"figures/photo.png": picture(), "figures/art.png": picture("#5a8fc8")}
    for name, drawn in (sample_charts() | sample_diagrams()).items():
        kind = "chart" if isinstance(drawn, Chart) else "diagram"
        file = f"figures/{name}.svg"
        files[file] = (draw_chart if kind == "chart" else draw_diagram)(drawn).encode()
        caption = f"The rocky planets compared: a {name} {kind}"
        section = places.get(name, "today")
        figures.append(
            Figure(id=name, section=section, kind=kind, file=file, caption=caption, **{kind: drawn})
        )
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for file, data in files.items():
        (folder / file).write_bytes(data)
    return [
        *figures,
        Figure(
            id="photo",
            section="mars",
            kind="source",
            file="figures/photo.png",
            caption=MARS[3],
            alt="Mars",
            source=WEB.id,
            credit="Example Observatory",
            licence="CC BY 4.0",
            cropped=True,
            evidence=mars(3),
        ),
        Figure(
            id="art", section="today", kind="generated", file="figures/art.png", caption="An ocean world."
        ),
    ]


def sample_report(folder: Path, **changes) -> Report:
    """Writes its figures into `folder`."""
    columns = ["Planet", "Pressure (bar)", "Temperature (°C)", "Main gas"]
    rows = [
        ("Venus", "92", "464", "Carbon dioxide"),
        ("Earth", "1.0", "15", "Nitrogen"),
        ("Mars", "0.006", "−63"),
    ]
    cells = [
        [
            Cell(text=text, evidence=cell(row[0], column, text))
            for column, text in zip(columns, row, strict=False)
        ]
        for row in rows
    ]

    def parts(*specifications):
        return [Part(kind=kind, ids=ids) for kind, *ids in map(str.split, specifications)]

    stages = {"plan": StageUsage(model_calls=2, prompt_tokens=3100, completion_tokens=420, seconds=4.2)}
    report = Report(
        question="Why did Venus, Earth and Mars end up with such different atmospheres?",
        title="Three planets, one beginning, three skies",
        status="partial",
        created="2026-03-14T09:00:00Z",
        model="example-model",
        gaps=["The sources do not say when Venus lost its oceans."],
        key_figures=[
            KeyFigure(value="92 bars", label="Surface pressure on Venus", evidence=venus(4)),
            KeyFigure(value="464 °C", label="Its surface, by day and by night", evidence=venus(5)),
            KeyFigure(
                value="4 billion years", label="Since the magnetic field of Mars faded", evidence=mars(1)
            ),
        ],
        sections=[
            Section(
                id="venus",
                title="Venus overheated and lost its water",
                parts=parts("paragraph c0 c1 c2 c3 c4", "figure log", "paragraph q1 q2 q3", "figure cause"),
            ),
            Section(
                id="mars",
                title="Mars was too small to hold on",
                parts=parts("paragraph m1 m2 m3", "item m4", "item m5", "figure flow"),
            ),
            Section(id="today", title="The three worlds today", parts=parts("paragraph e1", "table worlds")),
        ],
        claims=_claims(),
        figures=_figures(folder),
        tables=[
            ReportTable(
                id="worlds", section="today", caption="Air at the surface", columns=columns, rows=cells
            )
        ],
        sources=[SHEET, WEB, BOOK],
        searched=["runaway greenhouse on Venus", "loss of the Martian atmosphere"],
        unread=[Unread(location="scans/notes.pdf", cause="It is encrypted.")],
        checks=[
            GateNote(
                stage="write",
                action="repaired",
                text="Its pressure is 29 bars.",
                reason="The source says 92.",
                replacement="Its surface pressure is now 92 bars.",
            ),
            GateNote(
                stage="write", action="removed", text="Mars once had forests.", reason="No source says so."
            ),
            GateNote(stage="html_refine", action="skipped", reason="No browser was found."),
        ],
        usage=Usage(model_calls=2, prompt_tokens=3100, completion_tokens=420, seconds=9.5, stages=stages),
    )
    return Report.model_validate(dict(report) | changes)


def essay_report(folder: Path) -> Report:
    """The sample with what a writer's Markdown adds: subheadings, steps, bold and tables of its own."""
    report = sample_report(folder)

    def claim(id, text, verdict="supported", section="mars", **more):
        grounds = {"supported": {"evidence": mars(0)}, "analysis": {"premises": ["c1", "glance-Mass-Mars"]}}
        report.claims.append(
            Claim(id=id, section=section, text=text, verdict=verdict, **grounds.get(verdict, {}), **more)
        )
        return id

    def table(id, section, columns, *rows):
        """A cell that ends in ? is analysis."""

        def filled(row, column, text):
            verdict, text = "analysis" if text.endswith("?") else "supported", text.rstrip("?")
            name = claim(f"{id}-{row}-{column}", f"{column} ({row}): {text}.", verdict, section)
            return Cell(text=text, evidence=report.claims[-1].evidence, claim=name)

        cells = [
            [Cell(text=row)]
            + [
                filled(row, *pair) if pair[1] else Cell(text="")
                for pair in zip(columns[1:], texts, strict=True)
            ]
            for row, *texts in rows
        ]
        report.tables.append(ReportTable(id=id, section=section, caption="", columns=columns, rows=cells))

    table("glance", SUMMARY, ["Measure", "Venus", "Mars"], ("Mass", "", "0.1"), ("Fate", "Boiled?", "Froze?"))
    table("sure", "today", ["Finding", "Certainty"], ("Venus boiled", "High?"), ("Mars froze", "Fair?"))
    first = claim("s1", "First: the core cooled.", emphasis="First:")
    report.sections[1].parts += [
        Part(kind="heading", ids=[claim("h1", "Mars cooled fast")]),
        Part(kind="step", ids=[first, claim("s2", "It was small.")]),
        Part(
            kind="step", ids=[claim("s3", "So it froze.", "analysis"), claim("s4", "It dried.", "analysis")]
        ),
        Part(kind="heading", ids=[claim("h2", "What is left", "framing")]),
        Part(kind="step", ids=[claim("s5", "Little air remains.", emphasis="air")]),
    ]
    return report
