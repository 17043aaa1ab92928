
// What the views are built from. Text goes in only as text nodes and attributes, so no name can become markup.

const visible = text => String(text).replace(/[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, c => {
  const code = c.charCodeAt(0).toString(16);
  return code.length > 2 ? "\\u" + code : "\\x" + code.padStart(2, "0");
});

// `kind` is a tag and then its classes, as "div.box.port". Children may be nested in lists, or null.
function element(kind, ...children) {
  const [tag, ...classes] = kind.split("."), made = document.createElement(tag);
  if (classes.length) made.className = classes.join(" ");
  for (const child of children.flat(Infinity))
    if (child || child === 0) made.append(child instanceof Node ? child : visible(child));
  return made;
}

const titled = (made, ...lines) => Object.assign(made, {title: lines.filter(Boolean).map(visible).join("\n")});
const clipped = (kind, text) => titled(element(kind + ".clip", text), text);

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

// Whatever has a step's number is marked when that step is chosen, or does not match the search.
function forStep(made, step) {
  made.dataset.step = step.number;
  return made;
}

// A link changes the parts of the page's state that it names.
function link(kind, change, ...children) {
  const made = element(kind, ...children);
  made.href = addressOf(change);
  made.onclick = event => {
    event.preventDefault();
    location.hash = addressOf(change);
  };
  return made;
}

const stepLink = step => link("a.mono", {step: step.number}, element("span.faint", step.number + "\u00a0"), step.label);
const stepLinks = list => [...new Set(list)].map((step, i) => [i ? ", " : "", stepLink(step)]);
const chips = step => step.origins.map(origin => titled(element("span.chip", opName(origin)), origin.place));
const figures = pairs => pairs.filter(Boolean).map(([name, value]) => element("div", element("dt", name), element("dd", value)));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const rounded = value => value >= 100 ? value.toFixed(0) : value.toPrecision(3);
const percent = share => (100 * share).toFixed(1) + "%";

function bytesText(bytes) {
  if (bytes === undefined) return "";
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return power ? `${rounded(bytes / 1024 ** power)} ${"KMGT"[power - 1]}iB` : bytes + " B";
}

function timeText(seconds) {
  if (seconds >= 1) return rounded(seconds) + " s";
  return seconds >= 1e-3 ? rounded(seconds * 1e3) + " ms" : (seconds < 1e-6 ? (seconds * 1e6).toFixed(2) : rounded(seconds * 1e6)) + " \u00b5s";
}

function memoryText(node) {
  const memory = node.memory;
  if (!memory) return "";
  return memory.kind + (memory.index === undefined ? "" : " " + memory.index) + (memory.over === undefined ? "" : `, over %${memory.over}`);
}
