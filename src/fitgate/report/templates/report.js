// The page is whole without this. It only reorders the leaderboard and swaps the candidate.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [metric, candidate, about, data] = ["metric", "candidate", "about", "standings"].map((id) =>
  document.getElementById(id),
);
const standings = JSON.parse(data.textContent);

function rankBy(name) {
  const { label, about: meaning, rows } = standings[name];
  const board = document.querySelector(".board tbody");
  about.textContent = meaning;
  for (const each of all("#leaderboard .label")) each.textContent = label;
  for (const each of all("[data-unless]")) each.hidden = each.dataset.unless === name;
  for (const each of all("[data-only]")) each.hidden = each.dataset.only !== name;
  for (const [position, texts, span, leads] of rows) {
    const row = board.querySelector(`[data-position="${position}"]`);
    const cells = all(".picked", row);
    cells.forEach((cell, at) => (cell.textContent = texts[at]));
    cells[1].dataset.label = `CV ${label}`;
    cells[3].dataset.label = `Test ${label}`;
    const track = row.querySelector(".track");
    track.hidden = !span;
    if (span) track.style.cssText = `--low:${span[0]}%;--at:${span[1]}%;--high:${span[2]}%`;
    row.classList.toggle("winner", leads);
    board.append(row);
  }
}

function lookAt(chosen) {
  all("#candidates article").forEach((article, at) => (article.hidden = at !== chosen));
}

metric.onchange = () => rankBy(metric.value);
candidate.onchange = () => lookAt(candidate.selectedIndex);
for (const picker of all(".picker")) picker.hidden = false;
// A browser may bring back the choices of an earlier visit.
addEventListener("pageshow", () => [metric, candidate].forEach((choice) => choice.onchange()));
