// Searches and sorts the rows. Only a page of them is ever in the document, and labels enter it
// as text nodes alone.
const HALF_UP = 1 + 1e-12;
const byId = (id) => document.getElementById(id);
const fold = (text) => text.normalize("NFC").toLowerCase();

function element(name, className, ...content) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...content);
  return made;
}

function percent(part, exact) {
  if (!exact) return `${+(100 * part).toPrecision(6)}%`;
  return `${(100 * part * HALF_UP).toFixed(part >= 0.1 || part === 0 ? 1 : part >= 0.001 ? 2 : 4)}%`;
}

function measure(name, value, exact) {
  if (name === "count") return value.toLocaleString("en");
  if (name === "lift") return exact ? (value * HALF_UP).toFixed(2) : `~${(value * HALF_UP).toFixed(1)}`;
  return percent(value, exact);
}

// Every word must occur in some label of the row, on the chosen side.
function matching(data, rows) {
  const side = byId("side")?.value;
  const sides = side ? [data.sides[side]] : data.sides;
  for (const word of fold(byId("search").value).split(/\s+/).filter(Boolean)) {
    const labels = data.labels.map((label) => fold(label).includes(word));
    const itemsets = data.itemsets.map((items) => items.some((item) => labels[item]));
    rows = rows.filter((row) => sides.some((numbers) => itemsets[numbers[row]]));
  }
  for (const box of document.querySelectorAll("[data-least]")) {
    const values = data.measures[box.dataset.least];
    const least = (box.value / (box.dataset.least === "lift" ? 1 : 100)) * (1 - 1e-12);
    if (least) rows = rows.filter((row) => values[row] >= least);
  }
  return rows;
}

// Labels are numbered in alphabetical order, so itemsets compare as lists of numbers.
function alphabetical(itemsets) {
  const compare = (a, b) => {
    const place = a.findIndex((item, at) => item !== b[at]);
    return place < 0 || place >= b.length ? a.length - b.length : a[place] - b[place];
  };
  const places = new Uint32Array(itemsets.length);
  [...itemsets.keys()]
    .sort((a, b) => compare(itemsets[a], itemsets[b]))
    .forEach((itemset, place) => (places[itemset] = place));
  return places;
}

function tableRow(data, row) {
  const chips = (side) => data.itemsets[side[row]].map((n) => element("span", "item", data.labels[n]));
  const sides = data.sides.map((side) => element("td", "side", ...chips(side)));
  const numbers = Object.entries(data.measures).map(([name, values]) => {
    const cell = element("td", "number", measure(name, values[row], data.exact));
    cell.dataset.name = name;
    return cell;
  });
  return element("tr", "", ...sides, ...numbers);
}

function start(data) {
  const all = Uint32Array.from(data.sides[0].keys());
  const headings = [...byId("rows").tHead.rows[0].cells];
  const plot = byId("scatter") && scatter(data, byId("scatter"));
  let sorted = all, rows = all, most = data.page, places;

  function list() {
    const page = [...rows.subarray(0, most)];
    byId("rows").tBodies[0].replaceChildren(...page.map((row) => tableRow(data, row)));
    const [shown, found, total] = [page, rows, all].map((some) => some.length.toLocaleString("en"));
    byId("shown").textContent =
      `Showing ${shown} of ${found}` + (rows.length < all.length ? ` that match, among ${total}` : "");
    byId("more").hidden = most >= rows.length;
  }

  function refresh() {
    rows = matching(data, sorted);
    most = data.page;
    list();
  }

  function sortBy(column) {
    const side = data.sides[column];
    if (side) places ??= alphabetical(data.itemsets);
    const keys = side?.map((n) => places[n]) ?? Object.values(data.measures)[column - data.sides.length];
    const was = headings[column].ariaSort;
    const rising = was ? was === "descending" : Boolean(side);
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    headings[column].ariaSort = rising ? "ascending" : "descending";
    sorted = all.slice().sort((a, b) => (rising ? keys[a] - keys[b] : keys[b] - keys[a]) || a - b);
    refresh();
  }

  headings.forEach((heading, column) => {
    heading.replaceChildren(element("button", "", heading.textContent));
    heading.onclick = () => sortBy(column);
  });
  byId("more").onclick = () => {
    most += 4 * data.page;
    list();
  };
  const controls = document.querySelector(".controls");
  controls.hidden = false;
  controls.oninput = () => {
    refresh();
    plot?.(rows);
  };
  byId("rows").classList.add("live");
  list();
}

if (byId("data")) start(JSON.parse(byId("data").textContent));
