// Sends what the user does to the server, and keeps their place when a part of the page is replaced.
"use strict";

const byId = (id) => document.getElementById(id);
const act = (...action) => Shiny.setInputValue("action", action, { priority: "event" });
const on = (type, selector, handle, capture = false) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  }, capture);
const actionOf = ({ dataset }) => [dataset.do, dataset.with].filter((part) => part !== undefined);

function goTo(step) {
  byId(step).scrollIntoView();
  byId(step).querySelector("h2").focus({ preventScroll: true });
}

// The second click of a double click would hit whatever took the button's place, such as Cancel.
on("click", "button[data-do]", (button, event) => {
  if (event.detail > 1 && button.id !== "undo") return;
  act(...actionOf(button));
  if (button.dataset.then) goTo(button.dataset.then);
  if (["demo", "open"].includes(button.dataset.do)) dropped = true;
});

// An arrow key changes a closed list at once, so a choice by keyboard waits for Enter or Tab.
let browsing = null;
const choose = (select) => {
  browsing = null;
  if (select.value && !select.selectedOptions[0].defaultSelected) act(...actionOf(select), select.value);
};
let byKey = false;
on("keydown", "select[data-do]", (select, event) => {
  byKey = event.key !== "Enter";
  setTimeout(() => (byKey = false), 50);
  if (event.key === "Enter" && browsing) choose(select);
});
on("change", "select[data-do]", (select) => (byKey ? (browsing = select) : choose(select)));
on("focusout", "select[data-do]", (select) => browsing === select && choose(select));

// Files

let dropped = false;
on("change", "input[type=file]", (input, event) => {
  const tooLarge = input.files[0]?.size > input.closest(".drops").dataset.mostBytes;
  byId("too-large").hidden = !tooLarge;
  dropped = !tooLarge;
  if (tooLarge) {
    event.stopPropagation();
    input.value = "";
  }
}, true);
// A file that misses its box would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  on(type, "html", (_, event) => event.target.type === "file" || event.preventDefault());
}
// Shiny misses a file that was chosen before it connected.
$(document).one("shiny:idle", () =>
  $("input[type=file]").filter((_, input) => input.files.length && !$(input).data("currentUploader")).trigger("change"));
$(document).on("shiny:disconnected", () => (byId("stopped").hidden = false));

// Forms

on("change", "#title", (input) => act("title", input.value));
on("input", "#typed-key", (input) => {
  const text = input.value.trim();
  const answers = /[\s,;]/.test(text) ? text.split(/[\s,;]+/) : [...text];
  input.form.querySelectorAll("select").forEach((select, at) => {
    const answer = answers[at] ?? "";
    const same = [...select.options].find((option) => option.value.toLowerCase() === answer.toLowerCase());
    (same ?? select.appendChild(new Option(answer, answer))).selected = true;
  });
  const items = input.form.querySelectorAll("select").length;
  input.setCustomValidity(answers.length > items ? `That is ${answers.length} answers, for ${items} items.` : "");
});
on("submit", "#key-form", (form, event) => {
  event.preventDefault();
  const key = [...form.querySelectorAll("select")].filter(({ value }) => value).map(({ dataset, value }) => [dataset.item, value]);
  if (key.length) act("key", key);
  else byId("typed-key").focus();
});
on("submit", "#save-form", (_, event) => {
  event.preventDefault();
  act("save", byId("folder").value);
});

// Sheets

function showSheet() {
  byId("sheet").contentWindow.location.replace(byId("sheet-item").value);
  byId("sheet-alone").href = byId("sheet-item").value;
}
on("change", "#sheet-item", showSheet);
on("click", "a[href^='#item-']", (link, event) => {
  event.preventDefault();
  const name = decodeURIComponent(link.hash.slice("#item-".length));
  const option = [...(byId("sheet-item")?.options ?? [])].find(({ dataset }) => dataset.name === name);
  if (!option) return;
  option.selected = true;
  showSheet();
  byId("sheets").scrollIntoView();
  byId("sheet-item").focus({ preventScroll: true });
});
on("load", "#sheet", (frame) => {
  const page = frame.contentDocument.documentElement;
  new frame.contentWindow.ResizeObserver(() =>
    requestAnimationFrame(() => (frame.style.height = `${page.offsetHeight + 4}px`))).observe(page);
}, true);

// A part that is replaced keeps its focus, its open folds and its sideways scroll.

$(document).on("shiny:value", ({ target: part }) => {
  const focused = part.contains(document.activeElement) && document.activeElement;
  const open = [...part.querySelectorAll("details[open]")].map(({ id }) => id);
  const left = byId("rows")?.scrollLeft;
  new MutationObserver((_, observer) => {
    observer.disconnect();
    part.querySelectorAll("a[data-item]").forEach((link) => (link.href = `#item-${link.dataset.item}`));
    open.forEach((id) => byId(id)?.setAttribute("open", ""));
    byId("rows")?.scrollTo(left, 0);
    if (focused) {
      const same = byId(focused.id) ?? [...part.querySelectorAll("[data-with]")].find(({ dataset }) => dataset.with === focused.dataset.with);
      (same ?? part.closest("section")?.querySelector("h2[tabindex]"))?.focus({ preventScroll: true });
    }
    if (part.id === "keep" && focused) byId("saved")?.scrollIntoView({ block: "nearest" });
    if (dropped && part.id === "questions" && !part.querySelector(".quiet")) {
      dropped = false;
      goTo("step-2");
    }
  }).observe(part, { childList: true });
});
