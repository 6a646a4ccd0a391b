"""Small PDFs for tests: typeset by typst, or with every line placed by hand."""

import typst


def typeset(source):
    return typst.compile(source.encode())


def text_at(x, y, text, size=10):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET\n"


def placed(pages, *, page_entries="", trailer="", catalog="", more=()):
    """One content stream a page; None stands for a page whose object is corrupt. `more` objects come last."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for content in pages:
        page = (
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents {len(objects) + 2} 0 R "
            f"/Resources << /Font << /F1 3 0 R >> >> {page_entries} >>"
        )
        stream = f"<< /Length {len(content or '')} >>\nstream\n{content or ''}\nendstream"
        objects += ["broken" if content is None else page, stream]
    objects += more
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{text}\nendobj\n"
    size = len(objects) + 1
    ending = f"trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{ending}".encode("latin-1")


HARBOURS = """= Harbours of the coast
The three harbours of the coast have many boats and few berths. Each harbour counts its boats in June.
The harbour of Orlin was dredged in 2019, and has had more berths for boats since then.
#pagebreak()
== Boats and berths
#figure(table(columns: 3, [*Harbour*], [*Boats*], [*Berths*], [Orlin], [412], [41], [Vessby], [1,270], [96],
  [Torsk], [96], [12]), caption: [Boats and berths of the harbours])
"""
