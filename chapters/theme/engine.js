// Hands Quarto each filled-in template, and each notebook that Jupyter has run already, in place of
// its source. It runs nothing: any other chapter is left to Quarto's own engines.
import { basename, dirname, join, relative } from "node:path";
import { existsSync } from "node:fs";

let quarto;

// Written by `analysis/report/cells.py`.
const notebook = (file) => join(dirname(file), "../_build/pages/chapters", `${basename(file)}.json`);

// Quarto turns the cells and their outputs into Markdown, as it does after running them itself.
async function fromNotebook(options) {
  const { target, format } = options;
  const assets = quarto.jupyter.assets(target.input, format.pandoc.to);
  const { cellOutputs } = await quarto.jupyter.toMarkdown(
    quarto.jupyter.fromJSON(Deno.readTextFileSync(notebook(target.source))),
    {
      executeOptions: options,
      language: "python",
      assets,
      execute: format.execute,
      toHtml: quarto.format.isHtmlCompatible(format),
    },
  );
  return {
    markdown: cellOutputs.map((cell) => cell.markdown).join(""),
    supporting: [join(assets.base_dir, assets.supporting_dir)],
  };
}

// `analysis/display` writes each table and figure as a raw block for each format. Quarto would read
// through them all several times, so it gets only those of the format at hand.
const BLOCKS = { html: "site", typst: "typst", docx: "word" };
const forFormat = (markdown, format) =>
  markdown.replace(/^````\{=(site|typst|word)\}\n.*?\n````$/gms, (block, kind) => (kind === BLOCKS[format] ? block : ""));

// Loading the citation style is a tenth of Pandoc's work on a page of the site.
const mayCite = (markdown) => /@(?!(sec|tbl|fig|eq)-)|\{\{<|#refs/.test(forFormat(markdown));

export default {
  name: "chapters",
  defaultExt: ".qmd",
  canFreeze: false,
  generatesFigures: false,
  init: (api) => (quarto = api),
  defaultYaml: () => [],
  defaultContent: () => [],
  validExtensions: () => [".qmd"],
  claimsFile: (file, extension) =>
    extension === ".qmd" &&
    basename(dirname(file)) !== "own" &&
    (existsSync(notebook(file)) || !/`\{python\b/.test(Deno.readTextFileSync(file))),
  claimsLanguage: () => false,
  launch(project) {
    const page = (file) => join(project.dir, "_build/pages", `${relative(project.dir, file)}.txt`);
    // Quarto also looks at the chapters before the first pre-render step.
    const read = (file) => quarto.mappedString.fromFile(existsSync(page(file)) ? page(file) : file);
    return {
      name: "chapters",
      canFreeze: false,
      markdownForFile: async (file) => read(file),
      partitionedMarkdown: async (file) => quarto.markdownRegex.partition(read(file).value),
      target: async (file) => ({ source: file, input: file, markdown: read(file), metadata: {} }),
      async execute(options) {
        const { target, format } = options;
        const made = existsSync(notebook(target.source))
          ? await fromNotebook(options)
          : { markdown: Deno.readTextFileSync(page(target.source)), supporting: [] };
        const kind = format.identifier["base-format"];
        const markdown = forFormat(made.markdown, kind);
        const pandoc = kind === "html" && !mayCite(markdown) ? { citeproc: false } : {};
        // Quarto compares the result with the source line by line, which is slow where they differ.
        target.markdown = quarto.mappedString.fromString(markdown, target.source);
        return { ...made, markdown, pandoc, engine: "markdown", filters: [] };
      },
      dependencies: async () => ({ includes: {} }),
      postprocess: async () => {},
    };
  },
};
