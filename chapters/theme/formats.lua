-- Finish the report's tables and figures for one format. `analysis/display` writes each of them as
-- three raw blocks: `typst`, `site` (HTML) and `word` (Markdown). Quarto leaves the last two alone,
-- where it would spend seconds on reading a long table that is finished already.
local project = quarto.project.directory

if FORMAT ~= "html" and FORMAT ~= "typst" and FORMAT ~= "docx" then
  quarto.log.error("The report renders to html, typst (its PDF) and docx, and not to " .. FORMAT ..
    ". For any other format, write an article with `distractors manuscript`.")
  os.exit(1)
end

-- Maths in a question's wording arrives between two of Unicode's non-characters.
local function with_maths(raw)
  if raw.format == "site" then raw.format = "html" end
  if raw.format ~= FORMAT then return nil end
  raw.text = raw.text:gsub("\u{FDD3}(.-)\u{FDD4}", function(encoded)
    local tex = encoded:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end)
    local maths = pandoc.Pandoc(pandoc.Plain(pandoc.Math("InlineMath", tex)))
    return (pandoc.write(maths, FORMAT, { html_math_method = "mathml" }):gsub("%s+$", ""))
  end)
  return raw
end

if FORMAT ~= "docx" then return { RawBlock = with_maths } end

-- Word cannot be relied on to show SVG, so Typst turns each figure into a PNG.
local function as_png(image)
  local page = '#set page(width: auto, height: auto, margin: 0pt)\n#image("/_build/site' .. image.src .. '")'
  local png = pandoc.pipe(quarto.paths.typst(),
    { "compile", "--root", project, "--ignore-system-fonts", "--format", "png", "--ppi", "250", "-", "-" }, page)
  local name = image.src:sub(2) .. ".png"
  pandoc.mediabag.insert(name, "image/png", png)
  return pandoc.Image(image.caption, name, "", { width = "6.4in" })
end

return {
  RawBlock = function(raw)
    if raw.format ~= "word" then return nil end
    local read = pandoc.read(raw.text, "markdown", { columns = 20 })
    -- Word's style for a list's lines would win over the table's, unless the cells are paragraphs.
    read = read:walk({ Image = as_png, Plain = function(line) return pandoc.Para(line.content) end })
    local style = read.blocks[1].t == "Table" and "Table Text" or "Captioned Figure"
    return pandoc.Div(read.blocks, { ["custom-style"] = style })
  end,
  -- Quarto sets each table and figure in a table of one cell, which Word users would have to undo.
  Table = function(grid)
    local rows = grid.bodies[1] and grid.bodies[1].body or {}
    if #grid.colspecs > 1 or #rows ~= 1 or #grid.head.rows > 0 then return nil end
    local contents, has_table = rows[1].cells[1].contents, false
    contents:walk({ Table = function() has_table = true end })
    return contents:walk({ RawInline = function(raw)
      -- This style keeps a caption on the page of the table below it.
      if has_table then raw.text = raw.text:gsub("ImageCaption", "TableCaption") end
      return raw
    end })
  end,
  Header = function(header)
    if header.identifier == "sec-explorer" then return {} end
  end,
  Meta = function(meta)
    local file = assert(io.open(project .. "/_build/cover.json", "rb"))
    local cover = pandoc.json.decode(file:read("a"), false)
    file:close()
    meta.title = pandoc.Inlines(cover.title)
    meta.author = pandoc.List(cover.authors):map(pandoc.Inlines)
    meta.toc = nil
    return meta
  end,
}
