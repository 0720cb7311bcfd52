-- Put in the tables, the figures and users' text, after Quarto has done all that could misread them.
local project = quarto.project.directory

local function json(name)
  local file = assert(io.open(project .. "/_build/" .. name, "rb"))
  local content = file:read("a")
  file:close()
  return pandoc.json.decode(content, false)
end

local parts = json("parts.json")

local function with_maths(text, format)
  return (text:gsub("\u{FDD3}(.-)\u{FDD4}", function(encoded)
    local tex = encoded:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end)
    local maths = pandoc.Pandoc(pandoc.Plain(pandoc.Math("InlineMath", tex)))
    return (pandoc.write(maths, format, { html_math_method = "mathml" }):gsub("%s+$", ""))
  end))
end

local function read_html(text)
  local read = pandoc.read(with_maths(text, "html"), "html-native_divs")
  return read:walk({ Link = function(link) return link.content end }).blocks
end

local function word_block(part)
  if part.picture then
    local page = '#set page(width: auto, height: auto, margin: 0pt)\n#image("/' .. part.picture .. '.svg")'
    local png = pandoc.pipe(quarto.paths.typst(),
      { "compile", "--root", project, "--ignore-system-fonts", "--format", "png", "--ppi", "250", "-", "-" }, page)
    pandoc.mediabag.insert(part.picture .. ".png", "image/png", png)
    local image = pandoc.Image(part.alt, part.picture .. ".png", "", { width = "6.4in" })
    return pandoc.Div(pandoc.Para(image), { ["custom-style"] = "Captioned Figure" })
  end
  local grid = read_html((part.table:gsub("></t([dh])>", ">&nbsp;</t%1>")))[1]
  for column, share in ipairs(part.shares) do
    grid.colspecs[column] = { part.numeric[column] and "AlignRight" or "AlignLeft", share }
  end
  for _, body in ipairs(grid.bodies) do
    for _, row in ipairs(body.head) do
      local heading = pandoc.utils.blocks_to_inlines(row.cells[1].contents)
      local bold, question = pandoc.List(), pandoc.List()
      for _, word in ipairs(heading) do  -- the question follows a break, and is not bold
        table.insert((#question > 0 or word.t == "LineBreak") and question or bold, word)
      end
      local line = pandoc.Para({ pandoc.Strong(bold), pandoc.Span(question) })
      row.cells[1].contents = pandoc.Div(line, { ["custom-style"] = "Table Heading" })
    end
  end
  -- Word's style for a list's lines would win over the table's, unless the cells are paragraphs.
  grid = grid:walk({ Plain = function(line) return pandoc.Para(line.content) end })
  return pandoc.Div(grid, { ["custom-style"] = "Table Text" })
end

local function placed(raw, kind, for_word)
  if raw.format ~= "part" then return nil end
  local part = parts[raw.text]
  if FORMAT == "docx" then return for_word(part) end
  local format = FORMAT == "typst" and "typst" or "html"
  return part[format] and kind(format, with_maths(part[format], format)) or {}
end

local filter = {
  RawInline = function(raw)
    return placed(raw, pandoc.RawInline, function(part)
      -- Reading HTML would drop a space at either end.
      if not part.html:find("\u{FDD3}") then return pandoc.Str(part.text) end
      return pandoc.utils.blocks_to_inlines(read_html(part.html))
    end)
  end,
  RawBlock = function(raw)
    return placed(raw, pandoc.RawBlock, function(part) return part.docx and word_block(part.docx) or {} end)
  end,
}

if FORMAT == "docx" then
  -- Quarto sets each table and figure in a table of one cell, which Word users would have to undo.
  filter.Table = function(grid)
    local rows = grid.bodies[1] and grid.bodies[1].body or {}
    if #grid.colspecs > 1 or #rows ~= 1 or #grid.head.rows > 0 then return nil end
    local contents, has_table = rows[1].cells[1].contents, false
    contents:walk({ Table = function() has_table = true end })
    return contents:walk({ RawInline = function(raw)
      -- This style keeps a caption on the page of the table below it.
      if has_table then raw.text = raw.text:gsub("ImageCaption", "TableCaption") end
      return raw
    end })
  end
  filter.Header = function(header)
    if header.identifier == "sec-explorer" then return {} end
  end
  filter.Meta = function(meta)
    local cover = json("cover.json")
    meta.title = pandoc.Inlines(cover.title)
    meta.author = pandoc.List(cover.authors):map(pandoc.Inlines)
    meta.toc = nil
    return meta
  end
end

return filter
