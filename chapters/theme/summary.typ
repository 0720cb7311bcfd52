// Shrink the type a little, if that is what keeps the body on this page.
#let one-page(body) = context {
  let room = page.height - page.margin.bottom.length - here().position().y - 0.6cm
  layout(area => {
    let fits(size) = measure(text(size: size, body), width: area.width).height < room
    text(size: (1em, 0.95em, 0.9em, 0.85em, 0.8em).filter(fits).at(0, default: 1em), body)
  })
}
