// Searches and ranks the series, and shows the plot of the one that is picked.
// A series is known by its rank by error. Its name is only ever set as text.
const part = (name) => document.getElementById(`series-${name}`);
const { series, orders } = JSON.parse(part("data").textContent);
const pageSize = Number(part("list").dataset.rows);
const names = series.map(([name]) => name.toLowerCase());
const plotOf = (rank) => part(`plot-${rank}`);
const commas = (number) => number.toLocaleString("en");
let found = [];
let start = 0;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// A name matches if it holds every word typed. The very name comes first, then whole words.
function search() {
  const typed = part("search").value.trim().toLowerCase();
  const words = typed.split(/\s+/);
  const isWhole = (rank) => words.every((word) => names[rank].split(/\s+/).includes(word));
  const closeness = (rank) => (names[rank] === typed) + isWhole(rank);
  found = orders[part("order").value]
    .filter((rank) => words.every((word) => names[rank].includes(word)))
    .filter((rank) => !part("drawn")?.checked || plotOf(rank));
  if (typed) found = [2, 1, 0].flatMap((level) => found.filter((rank) => closeness(rank) === level));
  listFrom(0);
}

function listFrom(position) {
  start = position;
  const listed = found.slice(start, start + pageSize);
  part("list").tBodies[0].replaceChildren(...listed.map(rowOf));
  part("count").textContent = found.length
    ? `${commas(start + 1)} to ${commas(start + listed.length)} of ${commas(found.length)} series.`
    : "No series matches.";
  part("pages").hidden = found.length <= pageSize;
  // Not `disabled`, which would take the keyboard's focus away.
  part("back").ariaDisabled = start === 0;
  part("on").ariaDisabled = start + pageSize >= found.length;
  if (listed.length) pick(listed[0]);
  else part("picked").replaceChildren();
}

function rowOf(rank) {
  const [name, ...figures] = series[rank].slice(0, -1);
  const row = document.createElement("tr");
  row.dataset.rank = rank;
  row.insertCell().append(element("button", name));
  if (!plotOf(rank)) row.cells[0].append(element("small", " not drawn", "soft"));
  row.append(...figures.map((figure) => element("td", figure)));
  row.onclick = () => pick(rank);
  return row;
}

function pick(rank) {
  const [name, next] = [series[rank][0], series[rank].at(-1)];
  for (const row of part("list").tBodies[0].rows) {
    row.querySelector("button").ariaPressed = Number(row.dataset.rank) === rank;
  }
  const place = `Number ${commas(rank + 1)} of ${commas(series.length)} by error.`;
  part("picked").replaceChildren(
    plotOf(rank)?.content.cloneNode(true) ?? element("p", `${name} is not drawn on this page.`),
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
// A browser may bring back the search of an earlier visit.
addEventListener("pageshow", search);
