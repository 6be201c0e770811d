// Decides when each chart is drawn, prepares the page for printing, and sorts the tables.

const DRAWN_AT_ONCE = 12;
const DRAWN_SOON = 60;
const charts = [...document.querySelectorAll(".chart")];
const isShown = (element) => !element.closest("details:not([open])");

// A chart that has been drawn notes the width at which it was.
function drawIfStale(element) {
  if (isShown(element) && Number(element.dataset.width) !== element.clientWidth) draw(element);
}

for (const element of charts) {
  const { labels, limits } = FIGURES.list[element.dataset.figure].y;
  const rows = limits ? limits[1] - limits[0] : labels.length;
  if (labels.length) element.style.height = `${70 + 24 * rows}px`;
}

// In a large report, a chart is drawn only when the reader comes near it.
const onApproach = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) drawIfStale(target);
  }
}, { rootMargin: "800px" });
const onResize = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.dataset.width) drawIfStale(target);
  }
});
for (const element of charts) {
  onApproach.observe(element);
  onResize.observe(element);
}
const shownAtFirst = charts.filter(isShown);
for (const element of shownAtFirst.slice(0, DRAWN_AT_ONCE)) draw(element);
for (const element of shownAtFirst.slice(DRAWN_AT_ONCE, DRAWN_SOON)) setTimeout(drawIfStale, 0, element);

const redraw = () => charts.filter((element) => element.dataset.width && isShown(element)).forEach(draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

// Paper has a width and colours of its own, and nothing on it can be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("main > details:not([open]), #failures details:not([open])")];
  folded.forEach((details) => (details.open = true));
  document.documentElement.classList.add("paper");
  charts.filter(isShown).forEach(draw);
});
addEventListener("afterprint", () => {
  document.documentElement.classList.remove("paper");
  redraw();
  folded.forEach((details) => (details.open = false));
});

function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}
addEventListener("hashchange", unfoldTarget);
unfoldTarget();

function sortBy(header) {
  const direction = header.ariaSort === "ascending" ? -1 : 1;
  const body = header.closest("table").tBodies[0];
  const cell = (row) => row.cells[header.cellIndex];
  const value = (row) => Number(cell(row).dataset.value?.replace("inf", "Infinity"));
  const byWords = (a, b) => direction * cell(a).textContent.localeCompare(cell(b).textContent, "en", { numeric: true });
  // A cell without a number goes last in either direction.
  const byValue = (a, b) => isNaN(value(a)) - isNaN(value(b)) || direction * (value(a) - value(b)) || 0;
  body.append(...[...body.rows].sort(header.classList.contains("words") ? byWords : byValue));
  for (const other of header.parentElement.children) other.ariaSort = null;
  header.ariaSort = direction === 1 ? "ascending" : "descending";
}

addEventListener("click", ({ target }) => {
  const header = target.closest("th");
  if (header?.querySelector("button")) sortBy(header);
});
