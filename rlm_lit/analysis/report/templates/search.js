// Search a page, folded parts too. Hits are painted, not wrapped in elements, so a large page is never rebuilt.
const box = document.querySelector("#search"), tally = document.querySelector("#tally");
const PAINTED = 500;
const PANES = "pre, .prose, .question, .answer";
let index, hits = [], current = 0;

// All the text as one string, so that a hit may run across the tokens of highlighted code.
function buildIndex() {
  const skipPreviews = node => node.nodeType === Node.TEXT_NODE ? NodeFilter.FILTER_ACCEPT
    : node.matches(".brief") ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_SKIP;
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_ALL, skipPreviews);
  const nodes = [], starts = [];
  let text = "";
  while (walker.nextNode()) {
    nodes.push(walker.currentNode);
    starts.push(text.length);
    text += walker.currentNode.data;
  }
  return {nodes, starts, text};
}

function locate(offset) {
  let low = 0, high = index.starts.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (index.starts[middle] <= offset) low = middle; else high = middle;
  }
  return [index.nodes[low], offset - index.starts[low]];
}

function rangeOf([start, end]) {
  const [startContainer, startOffset] = locate(start), [endContainer, last] = locate(end - 1);
  return new StaticRange({startContainer, startOffset, endContainer, endOffset: last + 1});
}

function reveal({startContainer, startOffset, endContainer, endOffset}) {
  const ancestors = [], range = new Range();
  for (let element = startContainer.parentElement; element; element = element.parentElement) ancestors.push(element);
  for (const element of ancestors) if (element.matches("details")) element.open = true;
  range.setStart(startContainer, startOffset);
  range.setEnd(endContainer, endOffset);
  const pane = ancestors.find(element => element.matches(PANES));
  pane?.scrollBy(0, range.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 2);
  scrollBy(0, range.getBoundingClientRect().top - innerHeight / 3);
}

function show(number) {
  CSS.highlights.clear();
  current = (number + hits.length) % hits.length;
  tally.value = hits.length ? `${(current + 1).toLocaleString("en")} of ${hits.length.toLocaleString("en")}`
    : box.value ? "No match" : "";
  if (!hits.length) return;
  const first = Math.max(current - PAINTED / 2, 0), range = rangeOf(hits[current]);
  CSS.highlights.set("hit", new Highlight(...hits.slice(first, first + PAINTED).map(rangeOf)));
  CSS.highlights.set("current", new Highlight(range));
  reveal(range);
}

// With the focus on a hit, the arrow keys scroll its pane, Tab goes on from there, and a screen reader reads it.
function focusHit() {
  const range = rangeOf(hits[current]), parent = range.startContainer.parentElement;
  const target = parent.closest(`a, summary, ${PANES}`) ?? parent;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({preventScroll: true});
  reveal(range);
}

function search() {
  index ??= buildIndex();
  const pattern = new RegExp(box.value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  hits = box.value ? Array.from(index.text.matchAll(pattern), hit => [hit.index, hit.index + hit[0].length]) : [];
  show(0);
}

// Wait for a pause in typing: each search unfolds its first hit.
let pending;
box.addEventListener("input", () => {
  clearTimeout(pending);
  pending = setTimeout(() => { pending = null; search(); }, 200);
});
box.addEventListener("keydown", event => {
  const isLeaving = event.key === "Escape" || (event.key === "Tab" && !event.shiftKey);
  if (event.key !== "Enter" && !isLeaving) return;
  clearTimeout(pending);
  if (pending) search(); else if (!isLeaving) show(current + (event.shiftKey ? -1 : 1));
  pending = null;
  if (!isLeaving || !hits.length) return;
  event.preventDefault();
  focusHit();
});
addEventListener("keydown", event => {
  if (event.key !== "/" || event.target === box) return;
  event.preventDefault();
  box.focus();
});
