// One continuous paper, in place of the stock book with its blank pages.
// The study's text is read as data, so that none of it can run as markup.
#let cover = json("/_build/cover.json")
#let accent = rgb("#17527a")

#set document(title: cover.title, author: cover.authors, date: none)
#set text(font: ("Libertinus Serif", "DejaVu Sans Mono"), size: 10.5pt, lang: "en", region: "GB")
#set par(justify: true, leading: 0.6em)
#set page(header: align(center, text(size: 8.5pt, fill: rgb("#8a3b00"), cover.notice)))
#set heading(numbering: "1.1")
#show heading: set text(fill: accent)
#show heading: set block(above: 1.5em, below: 0.8em)
#show link: set text(fill: accent)

#show heading.where(level: 1): it => {
  for kind in ("quarto-float-fig", "quarto-float-tbl") { counter(figure.where(kind: kind)).update(0) }
  counter(math.equation).update(0)
  // The explorer is a page of the site alone.
  if not (it.has("label") and it.label == <sec-explorer>) { it }
}
#set figure(numbering: callout-numbering, gap: 0.7em)
#show figure: set block(above: 1.3em, below: 1.3em)
#show figure.caption: it => block(sticky: it.position == top, width: 100%, above: 0.7em, below: 0.7em, align(left, text(size: 9pt)[
  *#it.supplement #context it.counter.display(it.numbering).* #it.body
]))

// Nothing floats, so a figure stays in its own section. One of several pictures may span pages,
// and its last picture keeps the caption with it.
#show figure.where(kind: "quarto-float-fig"): set block(breakable: true)
#let picture(path, alt, last: true) = block(breakable: false, sticky: last, image(path, width: 100%, alt: alt))

// The site's menu is grouped by reader, which the PDF does not need.
#let part(title) = none

#show outline.entry: it => if it.element.body != [Appendices] { it }
#let appendices(title, hide-parent: false, body) = {
  state("appendix-state", none).update(title)
  counter(heading).update(0)
  set heading(numbering: "A.1")
  show heading.where(level: 1, numbering: none): none
  body
}

// A long table must be allowed to break, or its rows overprint at the foot of the page.
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)

// Parts with a heading are items of the full ranking; each stays on one page.
#let findings-table(headers, aligns, widths, parts, long: false) = {
  set text(size: 8.5pt, number-width: "tabular")
  set par(justify: false)
  set smartquote(enabled: false)
  show regex("[^\\s]{22}"): it => it.text.clusters().join(sym.zws)
  let shape = (columns: if widths == () { headers.len() } else { widths }, align: aligns, inset: (x: 4.5pt, y: 2.4pt), stroke: none)
  let header = table.header(table.hline(stroke: 0.7pt), ..headers.map(strong), table.hline(stroke: 0.4pt))
  let cells(part) = if part.heading == () {
    part.cells.map(cell => table.cell(breakable: type(cell) == str and cell.len() > 600, cell))
  } else {
    let (name, chain, question) = part.heading
    let words = [*#name #h(0.8em) #chain*] + if question != "" [\ #question]
    let title = table.cell(colspan: headers.len(), align: left, fill: luma(238), words)
    let own = table(..shape, title, ..part.cells)
    (table.cell(colspan: headers.len(), inset: (x: 0pt, y: 2pt), breakable: part.breakable, own),)
  }
  block(breakable: long, table(..shape, header, ..parts.map(cells).flatten(), table.hline(stroke: 0.7pt)))
}

#align(center, {
  set par(justify: false)
  text(size: 19pt, weight: "bold", fill: accent, hyphenate: false, cover.title)
  if cover.authors != () { parbreak(); text(size: 12pt, cover.authors.join(", ")) }
})
