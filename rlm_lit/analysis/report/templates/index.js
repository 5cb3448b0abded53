// Sort the table of runs by a column, and filter it by status and words. What is unknown sorts last either way.
const box = document.querySelector("#search"), menu = document.querySelector("#status"), tally = document.querySelector("#tally");
const body = document.querySelector(".runs tbody"), rows = [...body.rows], headings = [...document.querySelectorAll(".runs th")];
const collator = new Intl.Collator(undefined, {numeric: true});

function sort(heading, direction) {
  const sign = direction === "ascending" ? 1 : -1;
  const order = heading.matches(".number") ? (a, b) => a - b : collator.compare;
  const keyed = rows.map(row => [row.cells[heading.cellIndex], row]).map(([cell, row]) => [cell.dataset.sort ?? cell.textContent, row]);
  keyed.sort(([a], [b]) => (a === "") - (b === "") || sign * order(a, b));
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = direction;
  body.replaceChildren();
  for (const [, row] of keyed) body.append(row);
}

function filter() {
  const words = box.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = `${row.textContent} ${row.dataset.search}`.toLowerCase();
    const hasStatus = !menu.value || row.cells[0].textContent.split(" ").includes(menu.value);
    row.hidden = !(hasStatus && words.every(word => text.includes(word)));
  }
  tally.value = box.value || menu.value ? `${rows.filter(row => !row.hidden).length} of ${rows.length}` : "";
}

for (const heading of headings) heading.addEventListener("click", () => {
  sort(heading, heading.ariaSort === "ascending" ? "descending" : "ascending");
});
for (const control of [box, menu]) control.addEventListener("input", filter);
addEventListener("keydown", event => {
  const isInBox = event.target === box;
  if (event.key !== (isInBox ? "Enter" : "/")) return;
  event.preventDefault();
  (isInBox ? body.querySelector("tr:not([hidden]) a") : box)?.focus();
});

// The tab keeps the filter and the order, for a return by a link as well as by the Back button.
try {
  const key = `rlm_lit ${location.pathname}`, kept = JSON.parse(sessionStorage.getItem(key)) ?? {};
  addEventListener("pagehide", () => {
    const sorted = headings.find(heading => heading.ariaSort);
    const state = {words: box.value, status: menu.value, column: sorted?.textContent, direction: sorted?.ariaSort};
    sessionStorage.setItem(key, JSON.stringify(state));
  });
  box.value = kept.words ?? "";
  menu.selectedIndex = Math.max([...menu.options].findIndex(option => option.value === kept.status), 0);
  for (const heading of headings) if (heading.textContent === kept.column) sort(heading, kept.direction);
  if (box.value || menu.value) filter();
} catch {
  // A sandboxed frame has no storage, and starts unfiltered.
}
