// What every page does: search, contents that follow the scroll, enlarged figures and the menu.
// It works from a folder on disk, asks no other host for anything, and sets all text as text.
"use strict";

const report = (() => {
  const root = new URL("../..", document.currentScript.src);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const one = (selector, within = document) => within.querySelector(selector);

  function add(parent, tag, attributes = {}, text = "") {
    const element = document.createElementNS(parent.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return parent.appendChild(element);
  }

  let loading;
  const passages = () =>
    (loading ??= new Promise((resolve) => {
      add(document.head, "script", { src: new URL("search-index.js", root) }).onload = () => resolve(window.passages);
    }));

  // Where a passage is. With an item, the page goes on to that item's place in it.
  function address({ page, anchor, item: own }, item = own) {
    const url = new URL(page, root);
    if (item !== undefined) url.searchParams.set("item", item);
    url.hash = own === undefined ? anchor : "";
    return url;
  }

  // Without case or accents, and as long as before, so that a place in one is a place in the other.
  const folded = (text) =>
    text.replace(/[^ -@[-~]/g, (letter) => ({ "’": "'", "−": "-" })[letter] ?? letter.toLowerCase().normalize(letter < "\u0530" ? "NFD" : "NFC")[0]);

  // A number matches whole, so that 19 finds neither 190 nor 0.19.
  function pattern(term) {
    const literal = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return (/^\d/.test(term) ? "(?<![\\d.,])" : "") + literal + (/\d$/.test(term) ? "(?![.,]?\\d)" : "");
  }

  function matches(entries, query) {
    const name = query.replace(/^item /, "");
    const items = entries.flatMap(({ item }) => item ?? []);
    // Failing an item of that very name, 19 means Q19.
    const named = items.find((item) => [query, name].includes(folded(item))) ?? items.find((item) => item.replace(/^\D+/, "") === name);
    const terms = query.split(" ").map((term) => new RegExp(pattern(term)));
    const has = (text) => terms.every((term) => term.test(text));
    const best = new Map();
    for (const entry of entries) {
      const [heading, text] = (entry.folded ??= [entry.heading, entry.text].map(folded));
      const about = entry.items.includes(named);
      const own = named !== undefined && entry.item === named;
      if (!(own || about || (named === undefined || isNaN(name)) && has(text))) continue;
      const score = 100 * own + 20 * about + 8 * has(heading) + 4 * text.includes(query) + 2 * ("item" in entry) - ("float" in entry);
      const href = `${address(entry, about ? named : entry.item)}`;
      // A heading alone makes a poor excerpt.
      const known = best.get(href);
      if (!known || score > known.score || known.entry.text === entry.heading) best.set(href, { entry, href, score: Math.max(score, known?.score ?? score) });
    }
    return [...best.values()].sort((first, second) => second.score - first.score);
  }

  function excerpt(parent, entry, query) {
    const found = new RegExp(query.split(" ").map(pattern).join("|"), "g");
    const text = entry.folded[1];
    const at = text.includes(query) && isNaN(query) ? text.indexOf(query) : text.search(found);
    const [before, length] = entry.float ? [12, 90] : [70, 200]; // a table's cells read poorly in a row
    const start = at > before ? Math.min(text.indexOf(" ", at - before) + 1 || at, at) : 0;
    const end = start + length;
    let done = start;
    parent.append(start ? "… " : "");
    for (const match of text.slice(start, end).matchAll(found)) {
      parent.append(entry.text.slice(done, start + match.index));
      done = start + match.index + match[0].length;
      add(parent, "mark", {}, entry.text.slice(start + match.index, done));
    }
    parent.append(entry.text.slice(done, end) + (end < text.length ? "…" : ""));
  }

  function offerSearch() {
    const [dialog, input, list, MOST] = [one("#search"), one("#search input"), one("#search ol"), 30];
    for (const place of all(".quarto-secondary-nav > div, .sidebar-header")) {
      const button = add(place, "button", { type: "button", class: "btn search", "aria-haspopup": "dialog" });
      add(button, "i", { class: "bi bi-search", "aria-hidden": true });
      button.append(" Search");
      button.onclick = () => (dialog.showModal(), input.select(), passages());
    }
    async function search() {
      const entries = await passages();
      const query = folded(input.value.normalize().trim().replace(/\s+/g, " "));
      const found = query ? matches(entries, query) : [];
      const count = `${found.length || "No"} result${found.length === 1 ? "" : "s"}`;
      one("[role=status]", dialog).textContent = query && count + (found.length > MOST ? `; the first ${MOST} are shown` : "");
      list.replaceChildren();
      for (const { entry, href } of found.slice(0, MOST)) {
        const line = add(list, "li");
        add(line, "a", { href }, entry.heading);
        if (entry.chapter !== entry.heading) add(line, "small", {}, entry.chapter);
        if (entry.text !== entry.heading) excerpt(add(line, "p"), entry, query);
      }
    }
    input.oninput = search;
    input.form.onsubmit = (event) => (event.preventDefault(), search().then(() => one("a", list)?.click()));
    dialog.onkeydown = (event) => {
      if (event.key === "Escape") event.preventDefault(), dialog.close(); // a search box would keep the first press for itself
      const stops = [input, ...all("a", list)];
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) event.preventDefault(), stops[stops.indexOf(event.target) + step]?.focus();
    };
  }

  function followScroll() {
    const links = all("#TOC a[data-scroll-target]");
    const top = (link) => document.getElementById(decodeURIComponent(link.hash.slice(1))).getBoundingClientRect().top;
    function mark() {
      const atEnd = scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 2;
      const current = links.findLast((link) => top(link) < (atEnd ? innerHeight : innerHeight / 4));
      for (const link of links) {
        link.classList.toggle("active", link === current);
        link.ariaCurrent = link === current ? "location" : null;
      }
    }
    addEventListener("scroll", mark, { passive: true });
    mark();
  }

  function offerEnlarging() {
    const [dialog, view] = [one("#enlarged"), one("#enlarged .view")];
    const resize = (width) => (view.firstChild.style.width = `${Math.min(Math.max(width, 320), 5000)}px`);
    for (const link of all(".picture a")) {
      link.title = "Enlarge";
      link.onclick = (event) => {
        event.preventDefault();
        view.replaceChildren();
        add(view, "img", { src: link.href, alt: link.firstChild.alt });
        dialog.showModal();
        resize(Math.max(view.clientWidth, 1000));
      };
      const files = link.closest("div.quarto-float").nextElementSibling;
      add(files, "button", { type: "button", class: "btn btn-link" }, "Enlarge").onclick = link.onclick;
    }
    for (const button of all("[data-zoom]")) button.onclick = () => resize(view.firstChild.clientWidth * button.dataset.zoom);
  }

  // A header can only stick to the window if its table is in no box that scrolls.
  function freeTablesThatFit() {
    const watch = new ResizeObserver((changes) => {
      for (const box of changes.map(({ target }) => target.closest(".scrolls"))) {
        const fits = box.firstElementChild.scrollWidth <= box.clientWidth + 1;
        box.classList.toggle("fits", fits);
        box.tabIndex = fits ? -1 : 0;
      }
    });
    for (const part of all(".scrolls, .scrolls > table")) watch.observe(part);
  }

  function showItemAskedFor() {
    const itemOf = (place) => new URLSearchParams(place.search).get("item");
    const within = one(":target") ?? one("main");
    const links = all("a.item", within).filter((link) => itemOf(link) === itemOf(location));
    for (const link of links) (link.closest("tr") ?? link).classList.add("asked");
    if (performance.getEntriesByType("navigation")[0].type === "navigate") links[0]?.scrollIntoView({ block: "center" });
  }

  function closeOnEscape() {
    const button = one(".quarto-btn-toggle");
    addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape" && button.ariaExpanded === "true" && !target.closest("dialog")) button.click(), button.focus();
    });
    for (const dialog of all("dialog")) {
      dialog.onclick = ({ target }) => {
        if (target === dialog || target.closest(".closes, a")) dialog.close();
      };
    }
  }

  offerSearch();
  followScroll();
  offerEnlarging();
  freeTablesThatFit();
  closeOnEscape();
  if (!one("#explorer")) addEventListener("load", showItemAskedFor);
  return { add, passages, address };
})();
