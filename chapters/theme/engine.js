// Hands Quarto each filled-in template in place of its source. It runs nothing: a chapter with
// cells, like any chapter of an author's, is left to Quarto's own engines.
import { basename, dirname, join, relative } from "node:path";
import { existsSync } from "node:fs";

let quarto;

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
    extension === ".qmd" && basename(dirname(file)) !== "own" && !/`\{python\b/.test(Deno.readTextFileSync(file)),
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
      execute: async ({ target }) => ({
        engine: "markdown",
        markdown: Deno.readTextFileSync(page(target.source)),
        supporting: [],
        filters: [],
      }),
      dependencies: async () => ({ includes: {} }),
      postprocess: async () => {},
    };
  },
};
