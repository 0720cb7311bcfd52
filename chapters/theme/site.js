// What every page does: search, contents that follow the scroll, enlarged figures and the menu.
// It works from a folder on disk, asks no other host for anything, and sets all text as text.
"use strict";

(() => {
  const root = new URL("../..", document.currentScript.src);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const one = (selector, within = document) => within.querySelector(selector);
  // What holds a passage, and what is not searched. analysis/report/search.py has the same.
  const BLOCKS = "article, caption, dd, div, dt, figcaption, h1, h2, h3, h4, h5, h6, label, li, p, pre, section, summary, tr";
  const UNREAD = "annotation, nav, script, style, svg, output, details[class^=code]";

  function add(parent, tag, attributes = {}, text = "") {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return parent.appendChild(element);
  }

  // Without case or accents, and as long as before, so that a place in one is a place in the other.
  const TYPED = { "‘": "'", "’": "'", "“": '"', "”": '"', "−": "-", "–": "-" };
  const folded = (text) =>
    text.replace(/[^ -@[-~]/g, (letter) => TYPED[letter] ?? letter.toLowerCase().normalize(letter < "\u0530" ? "NFD" : "NFC")[0]);
  const squashed = (text) => text.replace(/\s/g, "");

  // A word, or a phrase. A number matches whole, so that 19 finds neither 190 nor 0.19.
  function pattern(term) {
    const literal = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
    return (/^\d/.test(term) ? "(?<!\\d[.,]?)" : "") + literal + (/\d$/.test(term) ? "(?![.,]?\\d)" : "");
  }

  // A block's own text, and where each of its text nodes starts in that.
  function read(block) {
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT, (node) =>
      node.matches?.(`${UNREAD}, ${BLOCKS}`) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT);
    const starts = new Map();
    let text = "";
    for (let node; (node = walker.nextNode()); text += node.data ?? (node.matches("td, th, br") ? " " : "")) {
      if (node.data) starts.set(node, text.length);
    }
    return { text, starts };
  }

  function mark(block, terms) {
    const { text, starts } = read(block);
    // From the last backwards, since a mark splits the node that it lies in.
    for (const match of [...folded(text).matchAll(new RegExp(terms.map(pattern).join("|"), "g"))].reverse()) {
      for (const [node, start] of starts) {
        const [from, to] = [Math.max(match.index - start, 0), Math.min(match.index + match[0].length - start, node.length)];
        if (from >= to || !node.data.slice(from, to).trim()) continue;
        const range = new Range();
        range.setStart(node, from);
        range.setEnd(node, to);
        range.surroundContents(document.createElement("mark"));
      }
    }
  }

  let loading;
  const searchIndex = () =>
    (loading ??= new Promise((resolve) => {
      const script = add(document.head, "script", { src: new URL("search-index.js", root) });
      script.onload = script.onerror = () => {
        if (!window.searchIndex) loading = null; // the next search tries again
        resolve(window.searchIndex);
      };
    }));

  // "Q19", "question 19" and "19" all mean item 19, or Q19, unless an item has that very name.
  function itemMeant(places, query) {
    const names = [...new Set(places.flatMap((place) => [place.item ?? [], ...place.passages.map((passage) => passage.slice(1))].flat()))];
    const bare = query.replace(/^(item|question) */, "");
    const number = bare.match(/^(?:q|no\.|#)? ?(\d+)$/)?.[1];
    return names.find((name) => [query, bare].includes(folded(name))) ?? names.find((name) => Number(name.match(/^\D*(\d+)$/)?.[1]) === Number(number));
  }

  // The best passage of each place that has one, best first.
  function hits(places, query) {
    const words = [...query.matchAll(/"\s*([^"]*[^"\s])\s*"|\S+/g)].map((found) => found[1] ?? found[0]);
    const item = itemMeant(places, query);
    const [phrase, ...each] = [words.join(" "), ...words].map((term) => new RegExp(pattern(term)));
    const found = [];
    for (const place of places) {
      let best = { score: 0 };
      place.folded ??= place.passages.map(([text]) => folded(text));
      place.passages.forEach(([text, ...items], at) => {
        const opensSheet = item !== undefined && place.item === item && at === 0;
        const names = opensSheet || items.includes(item);
        if (!names && !each.every((term) => term.test(place.folded[at]))) return;
        // The sheets repeat one another's sentences, so they come after the chapters.
        const score = 100 * opensSheet + 20 * names + 8 * (text === place.heading) + 4 * phrase.test(place.folded[at]) + ("item" in place ? 1 : 2);
        if (score > best.score) best = { place, text, score, terms: names ? [folded(item)] : words };
      });
      if (best.score) found.push(best);
    }
    return found.sort((first, second) => second.score - first.score);
  }

  // The part of a passage around its first match.
  function excerpt({ text, terms }) {
    const at = folded(text).search(new RegExp(terms.map(pattern).join("|")));
    const start = at > 70 ? Math.min(text.indexOf(" ", at - 70) + 1 || at, at) : 0;
    return [start ? "… " : "", text.slice(start, start + 200).toWellFormed(), start + 200 < text.length ? "…" : ""];
  }

  // The address holds the terms to `find`, and a few letters that are `near` them.
  function address(hit) {
    const url = new URL(hit.place.page, root);
    if ("item" in hit.place) url.searchParams.set("item", hit.place.item);
    else url.hash = hit.place.anchor;
    for (const term of hit.terms) url.searchParams.append("find", term);
    url.searchParams.set("near", [...squashed(excerpt(hit)[1]).replace(/\ufffd/g, "")].slice(0, 40).join(""));
    return url;
  }

  function showHit(asked) {
    const terms = asked.getAll("find").filter((term) => term.trim());
    const start = one(".sheet.chosen") ?? document.getElementById(decodeURIComponent(location.hash.slice(1))) ?? one("main");
    const block = all(BLOCKS, one("main")).find((block) => {
      const inReach = block === start || start.compareDocumentPosition(block) & Node.DOCUMENT_POSITION_FOLLOWING;
      if (!inReach || block.closest(UNREAD)) return false;
      const { text } = read(block);
      return squashed(text).includes(asked.get("near")) && terms.every((term) => new RegExp(pattern(term)).test(folded(text)));
    });
    if (!block || !terms.length) return;
    mark(block, terms);
    for (let fold = block; (fold = fold.parentNode.closest("details")); ) fold.open = true;
    return one("mark", block);
  }

  // Without the sheets, an item's name leads to its rows in a table.
  function showRows(item) {
    const links = all(":target a.item").filter((link) => new URLSearchParams(link.search).get("item") === item);
    for (const link of links) (link.closest("tr") ?? link).classList.add("asked");
    return links[0];
  }

  function showWhatWasAskedFor() {
    const asked = new URLSearchParams(location.search);
    const shown = asked.has("near") ? showHit(asked) : showRows(asked.get("item"));
    if (performance.getEntriesByType("navigation")[0].type === "navigate") shown?.scrollIntoView({ block: "center", behavior: "instant" });
  }

  function offerSearch() {
    const [dialog, input, list, status] = ["", "input", "ol", "[role=status]"].map((part) => one(`#search ${part}`));
    for (const place of all(".quarto-secondary-nav > div, .sidebar-header")) {
      const button = add(place, "button", { type: "button", class: "btn search", "aria-haspopup": "dialog" });
      add(button, "i", { class: "bi bi-search", "aria-hidden": true });
      button.append(" Search");
      button.onclick = () => (dialog.showModal(), input.select(), search());
    }
    async function search() {
      const places = await searchIndex();
      const query = folded(input.value.normalize().trim().replace(/\s+/g, " "));
      const found = places && query ? hits(places, query) : [];
      const count = query && `${found.length || "No"} result${found.length === 1 ? "" : "s"}`;
      status.textContent = places ? count : "The search cannot work, because search-index.js did not load. It belongs beside index.html.";
      list.replaceChildren();
      for (const hit of found) {
        const [line, { heading, chapter }] = [add(list, "li"), hit.place];
        add(line, "a", { href: address(hit) }, heading || chapter);
        if (heading && chapter !== heading) add(line, "small", {}, chapter);
        // A heading alone would say nothing, so what follows it stands in, less a sheet's line on its study.
        const others = hit.place.passages.map(([text]) => text).filter((text) => text !== heading);
        const text = hit.text === heading ? others.slice("item" in hit.place ? 1 : 0, 4).join(" · ") : hit.text;
        mark(add(line, "p", {}, excerpt({ ...hit, text }).join("")), hit.terms);
      }
    }
    input.oninput = search;
    input.form.onsubmit = (event) => (event.preventDefault(), search().then(() => one("a", list)?.click()));
    // A link to the address that is already open would only jump to its anchor.
    list.onclick = ({ target }) => {
      if (target.href === location.href) setTimeout(() => one("main mark")?.scrollIntoView({ block: "center" }));
    };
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
    const resize = (width) => (view.firstChild.style.width = `${Math.min(Math.max(width, 280), 5000)}px`);
    for (const link of all(".picture a")) {
      link.title = "Enlarge";
      link.onclick = (event) => {
        event.preventDefault();
        const { alt, naturalWidth, naturalHeight } = link.firstChild;
        view.replaceChildren();
        add(view, "img", { src: link.href, alt });
        dialog.classList.toggle("wide", naturalWidth > 1.2 * naturalHeight); // an upright phone turns it
        dialog.showModal();
        // It opens whole, unless that would hardly be larger than it is in the page.
        const whole = Math.min(view.clientWidth, (view.clientHeight * naturalWidth) / naturalHeight) - 4;
        resize(whole > 1.1 * link.clientWidth ? whole : Math.max(view.clientWidth - 20, 680));
      };
      add(link.parentNode.nextElementSibling, "button", { type: "button", class: "btn btn-link" }, "Enlarge").onclick = link.onclick;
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

  function mendMenu() {
    // Quarto's parts fold on a click but not by keyboard. Ours stay open, and are plain headings.
    for (const toggle of all("#quarto-sidebar .sidebar-item-section [data-bs-toggle]")) {
      if (toggle.matches(".sidebar-item-text")) add(toggle.parentNode, "span", { class: "part" }, toggle.textContent.trim());
      toggle.remove();
    }
    // While the menu covers the page, the keyboard stays out of the page.
    const [menu, button] = [one("#quarto-sidebar"), one(".quarto-btn-toggle")];
    function keepFocus() {
      const covers = button.ariaExpanded === "true" && button.checkVisibility();
      for (const behind of all(".skip, main, #quarto-margin-sidebar, .page-navigation")) behind.inert = covers;
    }
    for (const event of ["shown.bs.collapse", "hidden.bs.collapse"]) menu.addEventListener(event, keepFocus);
    addEventListener("resize", keepFocus);
    addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape" && button.ariaExpanded === "true" && !target.closest("dialog")) button.click(), button.focus();
    });
  }

  for (const dialog of all("dialog")) {
    dialog.onclick = ({ target }) => {
      if (target === dialog || target.closest(".closes, a")) dialog.close();
    };
  }
  document.body.prepend(one(".skip"));
  offerSearch();
  followScroll();
  offerEnlarging();
  freeTablesThatFit();
  mendMenu();
  // After the browser's own jump to the address's anchor.
  addEventListener("load", () => setTimeout(showWhatWasAskedFor));
})();
