"use strict";
const byId = (id) => document.getElementById(id);
const { variables, edges } = JSON.parse(byId("content").textContent);
const svg = document.querySelector("#graph svg");
const nodes = variables.map((_, position) => byId(`n${position}`));

// Users' names and labels enter the page only through append(), as text.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Panning and zooming move the viewBox. A scale is in pixels a point, so at 1 the names are 12 pixels high.
const LARGEST_FIT = 1.4, LEGIBLE = 0.85, SMALLEST_OPENING = 0.65;
const view = svg.viewBox.baseVal;
const whole = { x: view.width / 2, y: view.height / 2, width: view.width, height: view.height };
const scale = () => svg.getScreenCTM().a;
const inGraph = (x, y, frame = svg) => new DOMPoint(x, y).matrixTransform(frame.getScreenCTM().inverse());
const fitting = (box) => Math.min(svg.clientWidth / box.width, svg.clientHeight / box.height, LARGEST_FIT);

// While a part of the graph is out of sight, a small map shows where the view is.
const map = byId("map");
map.setAttribute("viewBox", svg.getAttribute("viewBox"));
map.onpointerdown = map.onpointermove = (event) => {
  if (event.buttons) look(inGraph(event.clientX, event.clientY, map), scale());
};

function move(box) {
  Object.assign(view, box);
  for (const side of ["x", "y", "width", "height"]) map.lastElementChild.setAttribute(side, view[side]);
  map.style.visibility = scale() > fitting(whole) * 1.05 ? "visible" : "hidden";
}

function look(centre, chosenScale) {
  const width = svg.clientWidth / chosenScale, height = svg.clientHeight / chosenScale;
  move({ x: centre.x - width / 2, y: centre.y - height / 2, width, height });
}

function zoom(wanted, fixed = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  const factor = Math.min(Math.max(wanted * scale(), fitting(whole) / 2), 8) / scale();
  const x = fixed.x - (fixed.x - view.x) / factor, y = fixed.y - (fixed.y - view.y) / factor;
  move({ x, y, width: view.width / factor, height: view.height / factor });
}

function boxAround(shapes) {
  const boxes = shapes.map((shape) => shape.getBoundingClientRect());
  const from = inGraph(Math.min(...boxes.map((b) => b.left)), Math.min(...boxes.map((b) => b.top)));
  const to = inGraph(Math.max(...boxes.map((b) => b.right)), Math.max(...boxes.map((b) => b.bottom)));
  return { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2, width: to.x - from.x + 40, height: to.y - from.y + 40 };
}

byId("zoom-in").onclick = () => zoom(1.5);
byId("zoom-out").onclick = () => zoom(1 / 1.5);
byId("zoom-fit").onclick = () => look(whole, fitting(whole));
svg.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(Math.exp(-Math.max(Math.min(event.deltaY, 30), -30) / 100), inGraph(event.clientX, event.clientY));
}, { passive: false });

let grip = null, dragged = false;
svg.addEventListener("pointerdown", (event) => {
  [grip, dragged] = [inGraph(event.clientX, event.clientY), false];
});
addEventListener("pointermove", (event) => {
  if (!grip || !event.isPrimary) return;
  const now = inGraph(event.clientX, event.clientY);
  dragged ||= Math.hypot(now.x - grip.x, now.y - grip.y) * scale() > 4;
  if (dragged) move({ x: view.x + grip.x - now.x, y: view.y + grip.y - now.y });
});
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => { grip = null; });

// The chosen variable: its neighbours light up, and the panel shows its table.
const hint = byId("variable").firstElementChild;

function link(position) {
  const button = element("button", {}, variables[position].name);
  button.dataset.variable = position;
  return button;
}

function probabilities({ name, states, parents, configurations, given, rows, counts }) {
  if (!rows) return [element("p", {}, "Its table is too large to show.")];
  const heads = parents.map((parent) => element("th", {}, variables[parent].name));
  for (const title of [...states, ...(counts ? ["rows"] : [])]) heads.push(element("th", { className: "number" }, title));
  const body = rows.map((row, i) => element("tr", {},
    ...parents.map((parent, axis) => element("td", {}, variables[parent].states[given[i][axis]])),
    ...row.map((p) => element("td", { className: "chance", style: `--chance: ${p}` }, p.toFixed(3))),
    ...(counts ? [element("td", { className: "number quiet" }, counts[i].toLocaleString("en"))] : [])));
  let remark = `The probability of each state of ${name}${parents.length ? ", given its parents" : ""}.`;
  if (rows.length < configurations) {
    remark += ` These are the ${counts ? "commonest" : "first"} ${rows.length} of ${configurations} configurations.`;
  }
  return [
    element("p", { className: "quiet" }, remark),
    element("table", {}, element("thead", {}, element("tr", {}, ...heads)), element("tbody", {}, ...body)),
  ];
}

function choose(position) {
  const relatives = { "Parents": [], "Children": [], "Direction open": [] };
  edges.forEach(([parent, child, directed], number) => {
    if (!byId(`e${number}`).classList.toggle("near", parent === position || child === position)) return;
    const kind = !directed ? "Direction open" : child === position ? "Parents" : "Children";
    relatives[kind].push(child === position ? parent : child);
  });
  const near = [position, ...Object.values(relatives).flat()];
  nodes.forEach((node, i) => {
    node.classList.toggle("chosen", i === position);
    node.classList.toggle("near", near.includes(i));
  });
  if (position < 0) return byId("variable").replaceChildren(hint);
  const before = scale();
  byId("variable").replaceChildren(
    element("h2", {}, variables[position].name),
    ...Object.entries(relatives).filter(([, others]) => others.length)
      .map(([kind, others]) => element("p", {}, `${kind}:`, ...others.map(link))),
    ...probabilities(variables[position]));
  // Show the whole graph if its names can be read, or else the neighbourhood, or else the variable itself.
  const around = boxAround(near.map((i) => nodes[i]));
  if (fitting(whole) >= LEGIBLE && before <= LARGEST_FIT + 0.01) look(whole, fitting(whole));
  else if (fitting(around) >= LEGIBLE) look(around, Math.min(fitting(around), Math.max(before, 1)));
  else look(boxAround([nodes[position]]), LEGIBLE);
}

svg.addEventListener("click", (event) => dragged || choose(nodes.indexOf(event.target.closest(".node"))));
nodes.forEach((node, position) => {
  node.setAttribute("tabindex", 0);
  node.onkeydown = (event) => { if (event.key === "Enter") choose(position); };
});
addEventListener("click", (event) => {
  if (!("variable" in event.target.dataset)) return;
  choose(Number(event.target.dataset.variable));
  byId("explorer").scrollIntoView({ block: "nearest" });
});
byId("names").append(...variables.map(({ name }) => element("option", { value: name })));
byId("find").onchange = ({ target: { value } }) => {
  const exact = variables.findIndex(({ name }) => name === value);
  const partial = variables.findIndex(({ name }) => value && name.toLowerCase().includes(value.toLowerCase()));
  choose(exact >= 0 ? exact : partial);
};

// Sorting the edges: numbers start with the largest, and names with the first.
const collator = new Intl.Collator(undefined, { numeric: true });
const heads = document.querySelectorAll("#edges th");
heads.forEach((head, column) => head.addEventListener("click", () => {
  const numeric = head.classList.contains("number");
  const ascending = head.ariaSort ? head.ariaSort === "descending" : !numeric;
  for (const other of heads) other.ariaSort = null;
  head.ariaSort = ascending ? "ascending" : "descending";
  const order = (a, b) => numeric ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent);
  const body = byId("edges").tBodies[0];
  body.append(...[...body.rows].sort((a, b) => (ascending ? 1 : -1) * order(a.cells[column], b.cells[column])));
}));

// A graph whose names would be too small to read opens on its busiest part.
look(whole, fitting(whole));
if (fitting(whole) < SMALLEST_OPENING) {
  const places = nodes.map((node) => boxAround([node]));
  const width = svg.clientWidth / LEGIBLE, height = svg.clientHeight / LEGIBLE;
  const company = places.map((a) =>
    places.filter((b) => Math.abs(a.x - b.x) < width / 2 && Math.abs(a.y - b.y) < height / 2).length);
  look(places[company.indexOf(Math.max(...company))], LEGIBLE);
}
