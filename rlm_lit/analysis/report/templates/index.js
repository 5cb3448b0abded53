// Sort the table of runs by a column, and filter it by words. What is unknown sorts last either way.
const box = document.querySelector("#search"), tally = document.querySelector("#tally");
const body = document.querySelector(".runs tbody"), rows = [...body.rows], headings = document.querySelectorAll(".runs th");
const collator = new Intl.Collator(undefined, {numeric: true});

for (const heading of headings) heading.addEventListener("click", () => {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const order = heading.matches(".number") ? (a, b) => a - b : collator.compare;
  const keyed = rows.map(row => [row.cells[heading.cellIndex], row]).map(([cell, row]) => [cell.dataset.sort ?? cell.textContent, row]);
  keyed.sort(([a], [b]) => (a === "") - (b === "") || sign * order(a, b));
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  body.replaceChildren();
  for (const [, row] of keyed) body.append(row);
});

box.addEventListener("input", () => {
  const words = box.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every(word => text.includes(word));
  }
  tally.value = box.value ? `${rows.filter(row => !row.hidden).length} of ${rows.length}` : "";
});
