// Shows `data`, with the numbers that `evaluate` gives for its formulas. Both come from page.py.
const ROW_HEIGHT = 24; // as in page.css
const SPARE_ROWS = 10;
const MAX_OPERATORS = 8;
const SYNTAX = { size: /^\d+$/, integer: /^-?\d+$/, flag: /^[01]$/, float: /^-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i };

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

// A string among the children becomes a text node, so no name is ever read as markup.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function rounded(number, base, units) {
  const power = Math.min(Math.floor(Math.log(Math.max(Number(number), 1)) / Math.log(base)), units.length - 1);
  return `${Number((Number(number) / base ** power).toPrecision(power ? 3 : 4))} ${units[power]}`.trim();
}
const inBytes = (number) => rounded(number, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const inUnits = (number) => rounded(number, 1000, ["", "k", "M", "G", "T", "P"]);

let numbers = []; // for each formula a BigInt or a bool, or null if it is unknown or undefined

// Sizes

const fields = data.fields.map((field) => {
  const input = Object.assign(element("input", ""), { value: field.start, placeholder: field.kind });
  const label = Object.assign(element("label", "", field.name, input), { title: field.note });
  byId(field.isFresh ? "fresh" : "fields").append(label, element("div", "faint advice", field.advice));
  input.addEventListener("input", update);
  return { ...field, input };
});

function read({ kind, input }) {
  const text = input.value.trim();
  const isValid = SYNTAX[kind].test(text);
  input.setAttribute("aria-invalid", text !== "" && !isValid);
  if (!isValid) return null;
  return kind === "float" ? Number(text) : BigInt(text);
}

function update() {
  numbers = evaluate(fields.map(read));
  showConditions();
  showCost();
  showMemory();
  showRows();
}

// Requirements

const conditions = data.conditions.map(([formula, text, why]) => {
  const item = element("li", "", text, element("div", "faint", why));
  byId("conditions").append(item);
  return { formula, item };
});

function showConditions() {
  const counts = { met: 0, broken: 0, undecided: 0 };
  for (const { formula, item } of conditions) {
    item.className = numbers[formula] === null ? "undecided" : numbers[formula] ? "met" : "broken";
    counts[item.className]++;
  }
  const invalid = fields.find(({ input }) => input.getAttribute("aria-invalid") === "true");
  let [className, textContent] = ["met", "Every requirement is met"];
  if (data.neverRuns) [className, textContent] = ["broken", "The model can never run"];
  else if (invalid) [className, textContent] = ["broken", `${invalid.name} is not a valid ${invalid.kind}`];
  else if (counts.broken) [className, textContent] = ["broken", `${counted(counts.broken, "requirement")} broken`];
  else if (counts.undecided) [className, textContent] = ["undecided", `${counted(counts.undecided, "requirement")} undecided`];
  Object.assign(byId("status"), { className, textContent });
  document.body.classList.toggle("refused", counts.broken > 0);
}

// Cost and memory

function showCost() {
  if (!data.cost) {
    byId("macs-note").textContent = "A loaded dump lacks the rules that count them.";
    return;
  }
  const { total, operators, uncounted, isUpperBound } = data.cost;
  byId("macs").textContent = numbers[total] === null ? "?" : grouped(numbers[total]);
  const notes = [isUpperBound && "at most", uncounted && `not counting ${counted(uncounted, "node")}`];
  byId("macs-note").textContent = notes.filter(Boolean).join(", ");
  const dearest = operators.map(([op, formula]) => [op, numbers[formula]]).filter(([, macs]) => macs);
  dearest.sort((a, b) => Number(b[1] - a[1]));
  byId("operators").replaceChildren(...dearest.slice(0, MAX_OPERATORS).map(([op, macs]) => {
    const bar = element("div", "", element("span", "", op), element("span", "", inUnits(macs)));
    bar.style.setProperty("--share", `${(100n * macs) / (numbers[total] || dearest[0][1])}%`);
    return bar;
  }));
}

let points = []; // the nodes that may run
let peak = -1; // the index of the highest

function showMemory() {
  const { weights, uncounted } = data.memory;
  points = data.memory.points
    .filter(([, guard]) => numbers[guard] !== false)
    .map(([formula, guard, place]) => ({ bytes: numbers[formula], runs: numbers[guard], place }));
  const known = points.filter(({ bytes }) => bytes !== null);
  const most = known.reduce((high, { bytes }) => (bytes > high ? bytes : high), 0n);
  peak = points.findIndex(({ bytes }) => bytes === most);
  byId("peak").textContent = `${known.length < points.length ? "at least " : ""}${grouped(most)} bytes`;
  byId("peak-note").textContent = [
    points[peak]?.runs === null ? "at the peak if its branch is taken" : "at the peak",
    numbers[weights] && `plus ${inBytes(numbers[weights])} of weights`,
    known.length < points.length && `not counting ${counted(points.length - known.length, "node")} where a size is left open`,
    uncounted && `not counting ${counted(uncounted, "value")} of unknown size`,
  ].filter(Boolean).join(", ");
  const height = ({ bytes }) => 100 - (100 * Number(bytes ?? 0n)) / (Number(most) || 1);
  const stairs = points.map((point, index) => `V${height(point).toFixed(1)}H${across(index + 1)}`);
  byId("area").setAttribute("d", `M0 100${stairs.join("")}V100`);
  pointAt(peak);
}

const across = (index) => ((1000 * index) / points.length).toFixed(2);

function pointAt(index) {
  const point = points[index];
  byId("cursor").setAttribute("d", point ? `M${across(index + 0.5)} 0V100` : "");
  const bytes = point?.bytes == null ? "unknown" : inBytes(point.bytes);
  byId("pointed").textContent = point ? `${bytes} at ${data.strings[point.place]}` : "";
}

byId("plot").addEventListener("pointermove", (event) => {
  const { left, width } = byId("plot").getBoundingClientRect();
  pointAt(Math.floor(((event.clientX - left) / width) * points.length));
});
byId("plot").addEventListener("pointerleave", () => pointAt(peak));

// The table. Only the rows in view are in the document.

const rows = data.rows.map(([name, maker, module, value, dims]) => {
  const row = { name: data.strings[name], maker: data.strings[maker], value: data.values[value], dims };
  const path = data.strings[module].split("/").filter(Boolean);
  return { ...row, path, words: `${row.name} ${row.maker} ${row.value.text}`.toLowerCase() };
});
const toggled = new Set(); // the modules that are not as they start: closed, or open in a search
let lines = []; // each has a depth, and a row or a module
let chosen = null;

function written(parts) {
  return parts.map((part) => {
    if (typeof part === "string") return part;
    if (part.cases) {
      const [test, taken] = part.cases.find(([formula]) => numbers[formula] !== false);
      return numbers[test] ? written(taken) : "[...]";
    }
    const number = numbers[part.formula];
    if (typeof number === "boolean") return number ? "True" : "False";
    return number ?? part.text;
  }).join("");
}

function atSizes({ parts, sizes, bytes }) {
  if (sizes.some((formula) => numbers[formula] < 0n)) return ["?", ""];
  return [written(parts), numbers[bytes] === null ? "" : grouped(numbers[bytes])];
}

function byModule(found, isSearching) {
  const newModule = (name, key) => ({ name, key, count: 0, members: [], inner: new Map() });
  const root = newModule("", "");
  for (const row of found) {
    let module = root;
    for (const name of row.path) {
      if (!module.inner.has(name)) {
        module.inner.set(name, newModule(name, `${module.key}/${name}`));
        module.members.push(module.inner.get(name));
      }
      module = module.inner.get(name);
      module.count++;
    }
    module.members.push(row);
  }
  const walk = (module, depth) => module.members.flatMap((member) => {
    if (!member.members) return [{ depth, row: member }];
    const isOpen = toggled.has(member.key) !== isSearching;
    return [{ depth, module: member, isOpen }, ...(isOpen ? walk(member, depth + 1) : [])];
  });
  return walk(root, 0);
}

function listRows() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = rows.filter((row) => words.every((word) => row.words.includes(word)));
  lines = byId("fold").checked ? byModule(found, words.length > 0) : found.map((row) => ({ depth: 0, row }));
  byId("count").textContent = (words.length ? `${grouped(found.length)} of ` : "") + counted(rows.length, "value");
  byId("rows").style.height = `${lines.length * ROW_HEIGHT}px`;
  byId("rows").style.paddingTop = 0;
  showRows();
}

const cell = (className, text) => Object.assign(element("span", className, text), { title: text });

function drawn({ depth, row, module, isOpen }) {
  const indent = "  ".repeat(depth);
  if (module) {
    const name = cell("", `${indent}${isOpen ? "\u25be" : "\u25b8"} ${module.name}`);
    const line = element("div", "row module", name, cell("faint", counted(module.count, "value")));
    line.onclick = () => {
      if (!toggled.delete(module.key)) toggled.add(module.key);
      listRows();
    };
    return line;
  }
  const [shape, bytes] = atSizes(row.value);
  const name = cell("", indent + (depth ? row.name.split("/").pop() : row.name));
  const line = element("div", row === chosen ? "row chosen" : "row", name, cell("shape", row.value.text),
    cell("number", shape), cell("number", bytes), cell("faint", row.maker));
  line.onclick = () => choose(row);
  return line;
}

function showRows() {
  const first = Math.max(Math.floor(byId("table").scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
  const count = Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
  byId("rows").style.paddingTop = `${first * ROW_HEIGHT}px`;
  byId("rows").replaceChildren(...lines.slice(first, first + count).map(drawn));
}

function listAfresh() {
  toggled.clear();
  byId("table").scrollTop = 0;
  listRows();
}

byId("search").addEventListener("input", listAfresh);
byId("fold").addEventListener("change", listAfresh);
byId("table").addEventListener("scroll", showRows);
addEventListener("resize", showRows);
byId("table").addEventListener("keydown", (event) => {
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!move) return;
  event.preventDefault();
  const index = lines.findIndex(({ row }) => row === chosen) + move;
  const line = (move > 0 ? lines.slice(index) : lines.slice(0, index + 1).reverse()).find(({ row }) => row);
  if (!line) return;
  choose(line.row);
  byId("rows").querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
});

// Explanations

function trail(last) {
  const met = new Set([last]);
  for (const step of met) data.steps[step][4].forEach((parent) => met.add(parent));
  return [...met].sort((a, b) => a - b).map((step) => {
    const [row, dim, origin, cause] = data.steps[step];
    const line = element("div", "step", element("span", "shape", data.strings[dim]), ` \u2190 ${data.strings[origin]} `,
      element("span", "faint", data.strings[cause]));
    line.onclick = () => choose(rows[row]);
    return line;
  });
}

function choose(row) {
  chosen = row;
  const title = element("div", "", element("b", "", row.name), " ", element("span", "shape", row.value.text), " ",
    element("span", "faint", row.maker));
  byId("explanation").replaceChildren(title);
  for (const [slot, step, kept] of row.dims) {
    const passed = element("span", "faint", kept ? `, passed on by ${counted(kept, "node")}` : "");
    const heading = element("h3", "", `${data.strings[slot]} is ${data.strings[data.steps[step][1]]}`, passed);
    byId("explanation").append(heading, ...trail(step));
  }
  showRows();
}

byId("verdict").textContent = data.verdict;
Object.assign(byId("problems"), { textContent: data.problems.join("\n"), hidden: !data.problems.length });
byId("more").hidden = !fields.some(({ isFresh }) => isFresh);
if (!byId("fields").children.length) byId("fields").append(element("span", "faint", "All are fixed."));
if (!conditions.length) byId("conditions").append(element("span", "faint", "None."));
update();
listRows();
