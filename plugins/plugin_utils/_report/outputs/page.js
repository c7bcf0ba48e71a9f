"use strict";
// Filters and folds what page.py wrote. It never turns text into markup.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const field = document.getElementById("filter");
const tiles = all("#tiles button");
const names = tiles.map((tile) => tile.textContent.toLowerCase());
const statusButtons = all("#statuses button");
const unfolded = new Set();
let chosenStatus = null;

function make(name, className, text) {
  return Object.assign(document.createElement(name), { className, textContent: text });
}

function within(ranges, test) {
  return ranges.split(",").some((range) => {
    const [low, high = low] = range.split("-");
    return range !== "" && test(Number(low), Number(high));
  });
}

// A whole name, a host list such as gpu[01-04,07] as the page prints them, or a part of a name.
function matcher(term) {
  if (names.includes(term)) return (name) => name === term;
  const [, prefix, ranges, suffix] = term.match(/^(.*)\[([\d,-]+)\](.*)$/) ?? [];
  if (!ranges) return (name) => name.includes(term);
  return (name) => {
    const digits = name.slice(prefix.length, name.length - suffix.length);
    const framed = name === prefix + digits + suffix && /^\d+$/.test(digits);
    return framed && within(ranges, (low, high) => low <= Number(digits) && Number(digits) <= high);
  };
}

function chosenNodes() {
  const text = field.value.trim().toLowerCase();
  const terms = names.includes(text) ? [text] : (text.match(/(?:\[[^\]]*\]|[^\s,])+/g) ?? []);
  const matchers = terms.map(matcher);
  return tiles.map(
    (tile, place) =>
      (!chosenStatus || tile.classList.contains(chosenStatus)) &&
      (!matchers.length || matchers.some((matches) => matches(names[place]))),
  );
}

const folds = all("[data-most]").map((list) => {
  const button = make("button", "more", "");
  (list.closest("table") ?? list).after(button);
  button.addEventListener("click", () => {
    if (!unfolded.delete(list)) unfolded.add(list);
    update();
  });
  return { list, button };
});

const emptyNotes = all("section:has([data-nodes])").map((section) =>
  section.appendChild(make("p", "note", "Nothing for the chosen nodes.")),
);

function fold({ list, button }) {
  const extra = [...list.children].filter((item) => !item.hidden).slice(Number(list.dataset.most));
  for (const item of extra) item.hidden = !unfolded.has(list);
  button.hidden = !extra.length;
  button.textContent = unfolded.has(list) ? "Show fewer" : `Show ${extra.length} more`;
}

function update() {
  const chosen = chosenNodes();
  const filtering = Boolean(chosenStatus || field.value.trim());
  const anyChosen = (low, high) => chosen.slice(low, high + 1).includes(true);
  const hasShown = (element) => element.querySelector("[data-nodes]:not([hidden])");
  tiles.forEach((tile, place) => tile.classList.toggle("dim", !chosen[place]));
  for (const item of all("[data-nodes]")) item.hidden = filtering && !within(item.dataset.nodes, anyChosen);
  for (const holder of all("[data-holder]")) holder.hidden = !hasShown(holder);
  for (const note of emptyNotes) note.hidden = Boolean(hasShown(note.parentElement));
  for (const button of statusButtons) button.setAttribute("aria-pressed", button.value === chosenStatus);
  folds.forEach(fold);
  const count = `${chosen.filter(Boolean).length} of ${tiles.length} nodes chosen. Esc shows all.`;
  document.getElementById("matches").textContent = filtering ? count : "";
}

function choose(text, status) {
  field.value = text;
  chosenStatus = status;
  update();
}

field.addEventListener("input", update);

for (const button of statusButtons) {
  button.addEventListener("click", () => choose("", chosenStatus === button.value ? null : button.value));
}

// The tiles are one stop for Tab, and the arrow keys move among them.
tiles.forEach((tile, place) => {
  tile.tabIndex = place ? -1 : 0;
  tile.addEventListener("click", () => choose(field.value === tile.textContent ? "" : tile.textContent, null));
  tile.addEventListener("keydown", (event) => {
    const row = tiles.filter((other) => other.offsetTop === tiles[0].offsetTop).length;
    const next = tiles[place + { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -row, ArrowDown: row }[event.key]];
    if (!next) return;
    event.preventDefault();
    [tile.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  });
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") choose("", null);
  if (event.key === "/" && event.target !== field) {
    event.preventDefault();
    field.focus();
  }
});

document.getElementById("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});

document.getElementById("controls").hidden = false;
update();
