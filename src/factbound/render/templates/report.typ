#let report = json(bytes(sys.inputs.report))
#let (ink, muted, rule, wash) = ("#1d2430", "#59626f", "#d5dae1", "#f4f6f9").map(rgb)
#let (accent, navy, amber, violet) = ("#1f5fa8", "#12294a", "#855400", "#6f3a96").map(rgb)
#let sans(size, ..options) = text.with(font: report.sans, size: size, ..options)
#let mono = text.with(font: ("DejaVu Sans Mono", ..report.sans), size: 0.88em, hyphenate: false) // Typst brings it
#let directions = (ltr: ltr, rtl: rtl)
#let title = report.blocks.first().words.first().text

#set document(title: title, author: report.author)
#set text(font: report.serif, size: 10pt, fill: ink, ligatures: false, lang: report.language, dir: directions.at(report.direction))
#set par(leading: 0.78em, spacing: 1.3em)
#set page(paper: "a4", margin: (x: 25mm, top: 22mm, bottom: 24mm), footer: context {
  align(center, sans(8pt, fill: muted)(counter(page).display()))
})
#show heading.where(level: 1): it => block(above: 22pt, below: 11pt, sticky: true, text(size: 14pt, fill: navy, it.body))
#show heading.where(level: 2): it => block(above: 17pt, below: 9pt, sticky: true, sans(10.5pt, fill: navy)(it.body))

#let accents = ("^": "\u{302}", "~": "\u{303}", "¯": "\u{304}", "―": "\u{305}", "˙": "\u{307}", "→": "\u{20d7}")
#let formula((tag, token, children)) = {
  let parts = children.map(child => [#formula(child)])
  let row = parts.join(default: [])
  if tag in ("mi", "mo") and token.clusters().len() == 1 { symbol(token) }
  else if tag == "mi" or tag == "mo" { math.op(token) }
  else if tag in ("mn", "mtext") { math.upright(token) }
  else if tag == "mfrac" { math.frac(..parts) }
  else if tag == "msqrt" { math.sqrt(row) }
  else if tag == "mroot" { math.root(..parts.rev()) }
  else if tag == "mover" and children.last().at(1) in accents { math.accent(parts.first(), accents.at(children.last().at(1))) }
  else if tag in ("msub", "munder") { math.attach(parts.first(), b: parts.last()) }
  else if tag in ("msup", "mover") { math.attach(parts.first(), t: parts.last()) }
  else if tag in ("msubsup", "munderover") { math.attach(parts.first(), b: parts.at(1), t: parts.last()) }
  else if tag == "mtable" { math.mat(delim: none, ..children.map(line => line.at(2).map(formula))) }
  else { math.lr(row) }
}

#let words(line) = for piece in line {
  let body = (
    maths: it => math.equation(formula(piece.formula)),
    plain: it => it,
    bold: text.with(weight: "bold"),
    sign: it => super(typographic: false, size: 0.75em, text(fill: violet, weight: "bold", it)),
    strong: text.with(weight: "bold", fill: accent),
    muted: text.with(fill: muted),
    citation: text.with(font: report.sans, size: 0.8em, fill: accent),
    tag: text.with(font: report.sans, size: 0.8em, fill: violet),
  ).at(piece.look)(piece.pieces.map(((part, is-code)) => if is-code { mono(part) } else { part }).join())
  if piece.link != none {
    link(piece.link, text(fill: accent, body))
  } else if piece.look == "citation" {
    link(label("source-" + str(piece.source)), body)
  } else { body }
}
#let note(it) = if it.note.len() > 0 { block(above: 7pt, sans(8pt, fill: muted)(words(it.note))) }
#let headline(it) = block(
  width: 100%, stroke: (top: 1pt + ink), inset: (top: 7pt), below: 9pt, sticky: true,
  sans(9.5pt, weight: "bold")(words(it.words)),
)

#let picture(it) = block(width: 100%, breakable: false, above: 18pt, below: 18pt, {
  let shown = it.figure
  if shown.drawn {
    headline(it)
    layout(room => {
      let whole = image(shown.file, width: room.width * 0.94, alt: shown.alt)
      align(center, if measure(whole).height < 190mm { whole } else { image(shown.file, height: 190mm, alt: shown.alt) })
    })
  } else {
    let (width, height) = shown.size
    align(center, image(shown.file, width: calc.min(160mm, width * 0.7pt, 82mm * width / height), alt: shown.alt))
    block(above: 8pt, sans(8.5pt)(words(it.words)))
  }
  note(it)
})

// A figure that doesn't fit waits for the next page, and the text after it fills this one.
#let fitted(body) = {
  block(above: 0pt, height: 0pt)[#metadata(none)<spot>]
  context {
    let spots = query(selector(<spot>).before(here()))
    let room = if spots.len() == 0 { 0mm } else { 297mm - 24mm - spots.last().location().position().y }
    if measure(body, width: 160mm).height + 18pt < room or room < 30mm { body } else {
      place(top, float: true, clearance: 18pt, body)
    }
  }
}

#let tabular(it) = block(width: 100%, breakable: it.rows.len() > 10, above: 18pt, below: 18pt, {
  let (header, ..rows) = it.rows
  let length(column) = calc.max(..it.rows.map(row => row.at(column).map(piece => piece.text.len()).sum(default: 0)))
  let longest-word(column) = calc.max(..it.rows.map(row => {
    row.at(column).map(piece => piece.text).sum(default: "").split(" ").map(word => word.matches(regex("[!-~]")).len())
  }).flatten())
  // A column grows slowly with its text, but must hold its longest word.
  let share(column) = calc.max(calc.sqrt(calc.clamp(length(column), 6, 90)), calc.min(longest-word(column), 36) / 3.6)
  if it.words.len() > 0 { headline(it) }
  set text(font: report.sans, size: if header.len() > 6 { 7pt } else { 8.5pt }, hyphenate: header.len() > 5)
  set par(leading: 0.55em)
  table(
    columns: range(header.len()).map(column => share(column) * 1fr),
    align: (x, y) => if x in it.numeric { right } else { start },
    inset: (x, y) => (x: 4pt, y: 6pt) + if x - 1 in it.numeric and x not in it.numeric { (left: 14pt) },
    stroke: (x, y) => (bottom: if y == 0 { 0.6pt + muted } else { 0.4pt + rule }),
    fill: (x, y) => if y == 0 { wash },
    table.header(..header.map(cell => text(weight: "bold", fill: navy, words(cell)))),
    ..rows.map(row => row.map(cell => [#words(cell)])).flatten(),
  )
  note(it)
})

#let tiles(it) = grid(
  columns: (1fr,) * calc.min(it.rows.first().len(), 4), gutter: 7pt, fill: wash, inset: 9pt,
  stroke: (top: 1.5pt + accent),
  ..it.rows.first().zip(it.rows.last()).map(((value, name)) => {
    set par(leading: 0.5em, spacing: 8pt)
    let longest = calc.max(..it.rows.first().map(one => one.first().text.clusters().len()))
    par(sans(if longest * it.rows.first().len() > 44 { 11pt } else { 14pt })(words(value)))
    par(sans(8pt)(words(name)))
  }),
)

#let barred(it, colour, ..options) = block(
  width: 100%, ..options,
  inset: ((if it.direction == "rtl" { "right" } else { "left" }): 10pt, y: 3pt),
  stroke: ((if it.direction == "rtl" { "right" } else { "left" }): 1.5pt + colour),
  par(words(it.words)),
)

#let setters = (
  title: it => block(below: 14pt, text(size: 22pt, weight: "bold", fill: navy, par(leading: 0.55em, words(it.words)))),
  question: it => par(text(size: 12pt, fill: muted, words(it.words))),
  note: it => par(sans(8.5pt, fill: muted)(words(it.words))),
  notice: it => sans(9.5pt, weight: "bold")(barred(it, amber)),
  heading: it => heading(words(it.words)),
  subheading: it => heading(level: 2, words(it.words)),
  lead: it => text(size: 11pt, par(words(it.words))),
  paragraph: it => par(words(it.words)),
  quotation: it => barred(it, rule),
  item: it => block(above: 0.95em, list(words(it.words))),
  code: it => {
    let lines = it.words.map(line => line.text).join("\n")
    block(width: 100%, fill: wash, inset: 8pt, mono(size: 10pt, raw(lines, block: true)))
    note(it)
  },
  maths: it => align(center, {
    math.equation(math.display(formula(it.words.first().formula)))
    words(it.words.slice(1))
  }),
  step: it => block(above: 0.95em, enum(start: it.number, words(it.words))),
  source: it => block(above: 8pt, sans(8.5pt)(grid(
    columns: (2.4em, 1fr),
    [#words(it.words.slice(0, 1))#label("source-" + str(it.words.first().source))],
    words(it.words.slice(2)),
  ))),
  figure: picture,
  table: tabular,
  tiles: tiles,
)

#let prose = ("lead", "paragraph", "quotation", "item", "step")
#let is-prose(number) = report.blocks.at(number, default: (kind: none)).kind in prose
#for (number, it) in report.blocks.enumerate() {
  set text(dir: directions.at(it.direction))
  // Only prose passes a waiting figure, so that it stays under its heading and in its order.
  if it.kind not in prose { place.flush() }
  let body = setters.at(it.kind)(it)
  if it.kind == "figure" and is-prose(number - 1) and is-prose(number + 1) { fitted(body) } else { body }
}
