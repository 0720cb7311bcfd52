// The page of sheets: it shows the one that the address names, and works the rule's sliders.
// Every sheet is already in the page. analysis/display/sheet.html writes them.
"use strict";

(() => {
  const byId = (id) => document.getElementById(id);
  const sheets = [...document.querySelectorAll(".sheet")];
  const names = sheets.map((sheet) => decodeURIComponent(sheet.dataset.item));
  const titles = sheets.map((sheet) => sheet.querySelector("h2").textContent);
  const form = byId("sliders"); // only a study with a published ranking has them
  const sliders = [...(form?.querySelectorAll("input") ?? [])];
  const usual = Object.fromEntries(sliders.map((slider) => [slider.id, Number(slider.dataset.usual)]));
  const pageTitle = document.title;
  let state; // the item and the thresholds, which the page's address holds

  function showRule(sheet) {
    let above; // the place of the last option that was kept
    sheet.querySelectorAll("[data-g]").forEach((link, place) => {
      link.hidden = Number(link.dataset.percent) < state.percent;
      if (link.hidden) return;
      const g = above === undefined ? Infinity : Number(link.dataset.g.split(" ")[above]);
      link.firstElementChild.textContent = g >= state.greater ? ">" : g >= state.equal ? "≥" : "=";
      above = place;
    });
    for (const slider of sliders) slider.value = slider.previousElementSibling.value = state[slider.id];
    const moved = sliders.some(({ id }) => state[id] !== usual[id]);
    byId("moved").textContent = moved ? "The thresholds were changed, so these symbols may differ from the report's." : "";
  }

  function show() {
    const place = names.indexOf(state.item);
    const rule = sheets[place]?.querySelector(".rule");
    sheets.forEach((sheet, other) => sheet.classList.toggle("chosen", other === place));
    byId("item").selectedIndex = place;
    // A disabled button would lose the keyboard's focus.
    byId("previous").ariaDisabled = place <= 0;
    byId("next").ariaDisabled = place === sheets.length - 1;
    byId("unknown").textContent = place < 0 ? `This report has no item called “${state.item}”. Choose one from the list.` : "";
    document.title = place < 0 ? pageTitle : `${titles[place]} – ${pageTitle}`;
    if (!rule) return;
    if (form.parentNode !== rule) rule.append(form);
    showRule(sheets[place]);
  }

  function followAddress() {
    const asked = new URLSearchParams(location.search);
    state = { item: asked.get("item") || names[0] };
    for (const { id, max } of sliders) {
      const value = parseFloat(asked.get(id));
      state[id] = Number.isFinite(value) ? Math.min(Math.max(value, 0), max) : usual[id];
    }
    if (state.equal > state.greater) state.greater = state.equal;
    show();
  }

  // Another item is a step that Back undoes. Other thresholds are not.
  function keepInAddress(record = "replaceState") {
    const changed = Object.entries(state).filter(([name, value]) => value !== usual[name]);
    history[record](null, "", `?${new URLSearchParams(changed)}`);
    show();
  }

  function choose(place) {
    if (!sheets[place] || names[place] === state.item) return;
    state.item = names[place];
    keepInAddress("pushState");
    // The buttons stick to the window, so the new question could be far above them.
    const top = byId("explorer").getBoundingClientRect().top - parseFloat(getComputedStyle(byId("item").parentNode).top);
    if (top < 0) scrollBy({ top, behavior: "instant" });
  }

  byId("item").append(...titles.map((title, place) => new Option(title, names[place])));
  byId("item").onchange = ({ target }) => choose(target.selectedIndex);
  byId("previous").onclick = () => choose(byId("item").selectedIndex - 1);
  byId("next").onclick = () => choose(byId("item").selectedIndex + 1);
  byId("print").onclick = () => print();
  if (form) {
    form.oninput = ({ target }) => {
      state[target.id] = target.valueAsNumber;
      // The two thresholds push each other rather than cross.
      if (state.equal > state.greater) state.equal = state.greater = target.valueAsNumber;
      show();
    };
    // Browsers limit how often an address may change, so it waits for the slider to be let go.
    form.onchange = () => keepInAddress();
    byId("restore").onclick = () => (Object.assign(state, usual), keepInAddress());
  }
  // A browser may put old values back into the controls before it shows the page again.
  for (const event of ["popstate", "pageshow"]) addEventListener(event, followAddress);
  followAddress();
})();
