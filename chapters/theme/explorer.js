// The item explorer. It draws from aggregates alone, and sets all text as text.
// Everything shown follows from one `state`, which the page's address holds.
"use strict";

const { theta, thresholds, first, items } = window.explorerData;
const { add } = report;
const byId = (id) => document.getElementById(id);
const fixed = (value, digits = 2) => (value === null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−"));
const usual = { equal: thresholds.equal_below, greater: thresholds.greater_from, percent: 0 };
const childrenBy = (parent, kind) => new Map([...parent.querySelectorAll(`:scope > [data-${kind}]`)].map((child) => [decodeURIComponent(child.dataset[kind]), child]));
const wording = childrenBy(byId("wording"), "item");
const copied = (element) => element?.cloneNode(true).childNodes ?? [];
const pageTitle = document.title;
let state;

function symbol(g) {
  if (g >= state.greater) return ">";
  return g >= state.equal ? "≥" : "=";
}

function supported(option, pairs, quoted) {
  const relation = (pair) => (pair.verdict === "equivalent" ? "equivalent to" : pair.slight ? "slightly better than" : "better than");
  const own = pairs.filter((pair) => pair.higher === option);
  const clauses = ["better than", "slightly better than", "equivalent to"].flatMap((words) => {
    const lower = own.filter((pair) => pair.verdict !== "undecided" && relation(pair) === words);
    return lower.length ? [`${words} ${lower.map((pair) => quoted(pair.lower)).join(", ")}`] : [];
  });
  return clauses.join("; ") || (own.length ? "undecided" : "");
}

function showRanking(item) {
  const kept = item.options.filter((row) => row.status === "ranked" && row.percent >= state.percent).map((row) => row.option);
  const pairs = item.pairs.filter((pair) => kept.includes(pair.higher) && kept.includes(pair.lower));
  const above = (option) => pairs.find((pair) => pair.lower === option && pair.higher === kept[kept.indexOf(option) - 1]);
  const rule = (option) => (above(option) ? symbol(above(option).g) : ">");
  const quoted = (option) => item.options.find((row) => row.option === option).quoted;
  byId("chain").textContent = item.options[0].quoted + kept.map((option) => ` ${rule(option)} ${quoted(option)}`).join("");

  const colours = new Map(item.colours);
  const tags = new Map(item.tags);
  byId("rows").replaceChildren();
  for (const row of item.options) {
    const line = add(byId("rows"), "tr");
    const name = add(line, "td", { class: "wide" });
    const tag = tags.get(row.option) ?? row.option;
    add(name, "span", { class: "swatch", style: `background: ${colours.get(row.option) ?? "none"}` });
    add(name, "b", {}, (tag === row.option ? tag : `(${tag}) ${row.option}`) + (row.filled ? "†" : ""));
    name.append(...copied(childrenBy(wording.get(item.name), "option").get(row.option)?.lastChild));
    const shown = kept.includes(row.option);
    const ranks = row.rank_low === row.rank_high ? `${row.rank_low}` : `${row.rank_low} to ${row.rank_high}`;
    add(line, "td", { class: "number" }, fixed(row.percent, 1));
    add(line, "td", { class: "number" }, row.status.endsWith("ranked") ? fixed(row.slope) : "");
    add(line, "td", {}, shown ? rule(row.option) : "");
    add(line, "td", { class: "number" }, shown && above(row.option) ? fixed(above(row.option).g) : "");
    add(line, "td", {}, row.status === "ranked" ? ranks : "");
    add(line, "td", { class: "wide" }, shown ? supported(row.option, pairs, quoted) : row.status === "ranked" ? "below the filter" : row.status);
  }
  for (const part of document.querySelectorAll(".dagger")) part.hidden = !item.options.some((row) => row.filled);
}

// Clears a plot, draws its axes, and returns what is needed to draw on it.
function frame(svg, [left, right], top, xLabel, yTicks) {
  const x = (value) => 34 + ((value - left) / (right - left)) * 316;
  const y = (value) => 212 - (value / top) * 200;
  svg.replaceChildren();
  add(svg, "path", { d: "M34 10V212H350", fill: "none", stroke: "#555" });
  const step = [0.1, 0.2, 0.5, 1, 2, 5].find((size) => (right - left) / size <= 7) ?? (right - left) / 4;
  for (let tick = Math.ceil(left / step); tick * step <= right; tick++) {
    add(svg, "text", { x: x(tick * step), y: 226, "text-anchor": "middle" }, fixed(tick * step, step < 1 ? 1 : 0));
  }
  for (const tick of yTicks) add(svg, "text", { x: 29, y: y(tick) + 4, "text-anchor": "end" }, `${tick}`);
  add(svg, "text", { x: 192, y: 244, "text-anchor": "middle" }, xLabel);

  const labels = add(svg, "g");
  const taken = [];
  function curve(xs, ys, colour, width, tag) {
    const points = xs.map((value, index) => `${x(value)},${y(ys[index])}`).join(" ");
    add(svg, "polyline", { points, fill: "none", stroke: colour, "stroke-width": width });
    const peak = ys.indexOf(Math.max(...ys));
    const half = 4 * tag.length + 3;
    const from = [x(xs[peak]), y(ys[peak])];
    const places = Array.from({ length: 13 * 24 }, (_, n) => [from[0] + ((n % 13) - 6) * 10, from[1] - 10 - (Math.floor(n / 13) - 8) * 8]);
    const distance = ([a, b]) => Math.hypot(a - from[0], b - from[1] + 10);
    const free = ([a, b]) =>
      a >= 36 + half && a <= 358 - half && b >= 8 && b <= 204 &&
      taken.every(([c, d, other]) => Math.abs(a - c) > half + other || Math.abs(b - d) > 15);
    const [a, b] = places.filter(free).sort((one, other) => distance(one) - distance(other))[0] ?? from;
    taken.push([a, b, half]);
    add(svg, "line", { x1: from[0], y1: from[1], x2: a, y2: b, stroke: colour, "stroke-width": 0.6 });
    add(labels, "rect", { x: a - half, y: b - 7, width: 2 * half, height: 14, rx: 3, fill: "white", stroke: colour });
    add(labels, "text", { x: a, y: b + 4, "text-anchor": "middle" }, tag);
    svg.appendChild(labels);
  }
  return { x, y, curve };
}

function showPlots(item) {
  const colours = new Map(item.colours);
  const tags = new Map(item.tags);
  const curves = frame(byId("curves"), [theta[0], theta.at(-1)], 1.08, "Ability (standard deviations from the mean)", [0, 0.5, 1]);
  for (const point of item.observed) {
    const [at, stroke] = [curves.x(point.level), colours.get(point.option)];
    add(byId("curves"), "line", { x1: at, x2: at, y1: curves.y(point.low), y2: curves.y(point.high), stroke });
    add(byId("curves"), "circle", { cx: at, cy: curves.y(point.share), r: 2.2, fill: stroke });
  }
  item.curves.forEach(([option, chances], code) => curves.curve(theta, chances, colours.get(option), code ? 1.4 : 3, tags.get(option)));
  byId("curves").setAttribute("aria-label", `The chance of choosing each option of ${item.title}, against ability`);

  byId("slopes").parentNode.hidden = !item.densities.length;
  const slopes = item.densities.flatMap(([, [at]]) => at);
  const span = slopes.length ? [Math.min(...slopes), Math.max(...slopes)] : [-1, 1];
  const refits = frame(byId("slopes"), span, 1.2, "Slope, from the average wrong answer", []);
  for (const [option, [at, height]] of item.densities) refits.curve(at, height, colours.get(option), 1.6, tags.get(option));
  byId("slopes").setAttribute("aria-label", `The slopes of ${item.title}'s wrong answers over the refits`);
}

function showChecks(item) {
  byId("checks").replaceChildren();
  const note = (text) => add(byId("checks"), "li", {}, text);
  for (const [what, [fit]] of [["The key's curve", item.keyFit], ["The wrong answers' curves", item.distractorFit]]) {
    const p = fit.p_adjusted < 0.001 ? "< 0.001" : `= ${fixed(fit.p_adjusted, 3)}`;
    const outcome = `${fit.flagged ? "flagged as misfitting" : "no misfit flagged"} (adjusted p ${p}, RMSD ${fixed(fit.rmsd, 3)})`;
    note(`${what}: ${fit.p_adjusted === null ? "too little data to test" : outcome}.`);
  }
  const between = (row) => `Group ${row.focal} against group ${row.reference}${row.wave ? `, wave ${row.wave}` : ""}`;
  for (const row of item.dif) {
    const outcome = `favours ${row.favours}${row.flagged ? ", flagged" : ""} (class ${row.ets_class}, delta ${fixed(row.delta_mh)})`;
    note(`${between(row)}: ${row.ets_class === null ? "not estimated" : outcome}.`);
  }
  for (const row of item.distractorDif.filter((row) => row.flagged)) {
    note(`${between(row)}: wrong answer ${row.option} draws group ${row.draws}.`);
  }
  if (!item.dif.length) note("Fairness: this study has no groups to compare.");
}

async function showMentions(item) {
  const passages = await report.passages();
  if (item.name !== state.item) return;
  byId("mentions").replaceChildren();
  const named = passages.filter((passage) => passage.items.includes(item.name) && !("item" in passage));
  for (const passage of new Map(named.map((each) => [`${report.address(each)}`, each])).values()) {
    const line = add(byId("mentions"), "li");
    const [label, about] = passage.float ? passage.heading.split(/: (.*)/) : [passage.heading, passage.chapter];
    add(line, "a", { href: report.address(passage, item.name) }, label);
    if (about !== label) add(line, "small", {}, about);
  }
}

function show() {
  const place = items.findIndex((item) => item.name === state.item);
  const item = items[place];
  byId("item").selectedIndex = place;
  // A disabled button would lose the keyboard's focus.
  byId("previous").ariaDisabled = place <= 0;
  byId("next").ariaDisabled = place === items.length - 1;
  byId("unknown").firstElementChild.textContent = state.item;
  [byId("unknown").hidden, byId("results").hidden] = [Boolean(item), !item];
  document.title = item ? `${item.title} – ${pageTitle}` : pageTitle;
  for (const name in usual) [byId(name).value, byId(`${name}-value`).textContent] = [state[name], fixed(state[name])];
  if (!item) return;
  if (byId("name").textContent !== item.title) {
    byId("name").textContent = item.title;
    for (const part of ["question", "advice"]) byId(part).replaceChildren(...copied(wording.get(item.name).querySelector(`.${part}`)));
    showPlots(item);
    showChecks(item);
    showMentions(item);
  }
  showRanking(item);
}

function followAddress() {
  const asked = new URLSearchParams(location.search);
  state = { item: asked.get("item") || first };
  for (const name in usual) {
    const value = parseFloat(asked.get(name));
    state[name] = Number.isFinite(value) ? Math.min(Math.max(value, 0), byId(name).max) : usual[name];
  }
  state.greater = Math.max(state.greater, state.equal);
  show();
}

// Another item is a step that Back undoes. Other thresholds are not.
function keepInAddress(record = "replaceState") {
  const changed = Object.entries(state).filter(([name, value]) => value !== usual[name]);
  history[record](null, "", `?${new URLSearchParams(changed)}`);
  show();
}

function choose(place) {
  if (!items[place] || items[place].name === state.item) return;
  state.item = items[place].name;
  keepInAddress("pushState");
}

for (const item of items) add(byId("item"), "option", { value: item.name }, item.title);
for (const id of ["equal", "greater"]) byId(id).max = Math.max(3, 2 * usual.greater);
byId("item").onchange = ({ target }) => choose(target.selectedIndex);
byId("previous").onclick = () => choose(byId("item").selectedIndex - 1);
byId("next").onclick = () => choose(byId("item").selectedIndex + 1);
byId("sliders").oninput = ({ target }) => {
  state[target.id] = target.valueAsNumber;
  // The two thresholds push each other rather than cross.
  if (state.equal > state.greater) state.equal = state.greater = target.valueAsNumber;
  show();
};
// Browsers limit how often an address may change, so it waits for the slider to be let go.
byId("sliders").onchange = () => keepInAddress();
byId("restore").onclick = () => (Object.assign(state, usual), keepInAddress());
// A browser may put old values back into the controls before it shows the page again.
for (const event of ["popstate", "pageshow"]) addEventListener(event, followAddress);
followAddress();
