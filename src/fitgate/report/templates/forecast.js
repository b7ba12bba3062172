// Searches and ranks the series, and shows the plot of the one that is picked.
// A series is known by its rank by error. Its name is only ever set as text.
const part = (name) => document.getElementById(`series-${name}`);
const { series, orders, outlines, drawn } = JSON.parse(part("data").textContent);
const pageSize = Number(part("list").dataset.rows);
// Letters whose marks Unicode does not set apart.
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe" };
const folded = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/./g, (letter) => PLAIN[letter] ?? letter);
const names = series.map(([name]) => folded(name));
const commas = (number) => number.toLocaleString("en");
let found = [];
let start = 0;
let picked;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function mark(tag, attributes, textContent = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return Object.assign(made, { textContent });
}

// Joins again what forecasts.py took apart.
function plotOf(rank) {
  const [frame, own, packed, ticks] = drawn[rank];
  const plot = part(`frame-${frame}`).content.cloneNode(true);
  const [rules, labels] = [".rules", "g"].map((selector) => plot.querySelector(selector));
  const [left, right] = rules.dataset.ends.split(" ");
  const heights = atob(packed);
  let next = 0;
  for (const [style, outline] of own.map((number) => outlines[number])) {
    const d = outline.replace(/ /g, () => ` ${heights.charCodeAt(next++)}`);
    labels.before(mark("path", { class: style, d }));
  }
  for (const [at, label] of ticks) {
    rules.after(mark("path", { class: "rules", d: `M${left} ${at}H${right}` }));
    labels.append(mark("text", { x: left - 5, y: at + 4 }, label));
  }
  plot.querySelector("figcaption").textContent = series[rank][0];
  plot.querySelector("svg").setAttribute("aria-label", series[rank][0]);
  return plot;
}

// A name matches if it holds every word typed. The very name comes first, then whole words.
function search() {
  const typed = folded(part("search").value).trim();
  const words = typed.split(/\s+/);
  const isWhole = (rank) => words.every((word) => names[rank].split(/\s+/).includes(word));
  const closeness = (rank) => (names[rank] === typed) + isWhole(rank);
  const matches = (rank) => words.every((word) => names[rank].includes(word));
  found = orders[part("order").value].filter(matches);
  part("ranking").textContent = part("order").selectedOptions[0].text;
  if (typed) found = [2, 1, 0].flatMap((level) => found.filter((rank) => closeness(rank) === level));
  listFrom(0);
}

function list(from, most) {
  const listed = found.slice(from, from + most);
  const typed = part("search").value.trim();
  const which = typed ? `series that match “${typed}”` : "series";
  part("list").tBodies[0].replaceChildren(...listed.map(rowOf));
  part("count").textContent = found.length
    ? `${commas(from + 1)} to ${commas(from + listed.length)} of ${commas(found.length)} ${which}.`
    : "No series matches.";
  return listed;
}

function listFrom(position, chosen) {
  start = position;
  const listed = list(start, pageSize);
  part("pages").hidden = found.length <= pageSize;
  // Not `disabled`, which would take the keyboard's focus away.
  part("back").ariaDisabled = start === 0;
  part("on").ariaDisabled = start + pageSize >= found.length;
  if (listed.length) pick(chosen ?? listed[0]);
  else part("picked").replaceChildren();
}

function rowOf(rank) {
  const [name, ...figures] = series[rank].slice(0, -1);
  const row = document.createElement("tr");
  row.dataset.rank = rank;
  row.insertCell().append(element("button", name));
  row.append(...figures.map((figure) => element("td", figure)));
  row.onclick = () => pick(rank);
  return row;
}

function pick(rank) {
  picked = rank;
  const [name, next] = [series[rank][0], series[rank].at(-1)];
  for (const row of part("list").tBodies[0].rows) {
    row.querySelector("button").ariaPressed = Number(row.dataset.rank) === rank;
  }
  const place = `Number ${commas(rank + 1)} of ${commas(series.length)} by error.`;
  part("picked").replaceChildren(
    drawn[rank] ? plotOf(rank) : element("p", `${name} has no values to draw.`),
    element("p", next ? `${place} Forecast for ${next}.` : place),
  );
}

function turn(button, pages) {
  if (button.ariaDisabled !== "true") listFrom(start + pages * pageSize);
}

const finder = document.getElementById("finder");
finder.oninput = search;
part("back").onclick = () => turn(part("back"), -1);
part("on").onclick = () => turn(part("on"), 1);
finder.hidden = series.length === 1;
part("picked").hidden = false;
part("examples").classList.add("print-only");
addEventListener("beforeprint", () => list(0, Number(part("list").dataset.printed)));
addEventListener("afterprint", () => listFrom(start, picked));
// A browser may bring back the search of an earlier visit.
addEventListener("pageshow", search);
