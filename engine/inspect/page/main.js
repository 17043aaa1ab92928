
// The page's state lives in its address, as "#view/step/code", so that a link or the back button restores it.

const VIEWS = {graph: ["Graph", graphView], kernels: ["Kernels", kernelsView], fusion: ["Refused fusions", fusionView], memory: ["Memory", memoryView]};
const state = {view: "graph", step: "", code: ""}, builtViews = {};
const part = id => document.getElementById(id);

function addressOf(change) {
  const next = {...state, ...change};
  return `#${next.view}/${next.step}/${next.code}`;
}

function matchingSteps() {
  const wanted = part("search").value.trim().toLowerCase();
  return steps.filter(step => step.words.includes(wanted));
}

function markSteps() {
  const matching = new Set(matchingSteps());
  part("matches").textContent = part("search").value ? `${matching.size} of ${steps.length}` : "";
  for (const shown of part("view").querySelectorAll("[data-step]")) {
    shown.classList.toggle("chosen", shown.dataset.step === state.step);
    shown.classList.toggle("unmatched", !matching.has(steps[shown.dataset.step]));
  }
  for (const edge of part("view").querySelectorAll("[data-ends]"))
    edge.classList.toggle("chosen", state.step !== "" && edge.dataset.ends.split(" ").includes(state.step));
}

function revealChosen() {
  const chosen = part("view").querySelector("[data-step].chosen");
  if (!chosen) return;
  chosen.closest("details")?.setAttribute("open", "");
  const box = chosen.getBoundingClientRect(), view = part("view").getBoundingClientRect();
  if (box.top < view.top || box.bottom > view.bottom || box.right > view.right) chosen.scrollIntoView({block: "center"});
}

function show() {
  const [view, step, code] = location.hash.slice(1).split("/"), shownStep = state.step;
  Object.assign(state, {view: Object.hasOwn(VIEWS, view) ? view : "graph", step: /^\d+$/.test(step) && steps[step] ? step : "", code: code ?? ""});
  part("tabs").replaceChildren(...Object.entries(VIEWS).map(([key, [name]]) => link(key === state.view ? "a.chosen" : "a", {view: key}, name)));
  const built = builtViews[state.view] ||= VIEWS[state.view][1]();
  if (built.parentNode === null) {
    part("view").replaceChildren(built);
    part("view").scrollTo(0, 0);
  }
  markSteps();
  revealChosen();
  part("details").replaceChildren(element("div", state.step === "" ? programDetails() : stepDetails(steps[state.step])));
  if (state.step !== shownStep) part("details").scrollTo(0, 0);
}

function showHeader() {
  const nodes = regions.flatMap(region => region.nodes), slots = regions.flatMap(slotsOf), launches = steps.filter(step => step.name);
  document.title = visible(data.title) + " \u00b7 Tengra";
  part("title").textContent = visible(data.title);
  part("subtitle").textContent = visible([`Tengra ${data.version} for ${data.target}`, ...data.sizes].join(" \u00b7 "));
  part("figures").append(...figures([
    ["primitives", nodes.filter(node => node.operands.length).length], ["launches", launches.length],
    ["distinct kernels", new Set(launches.map(step => step.name)).size],
    ["constants", bytesText(sum(nodes.filter(node => node.op === "constant"), node => node.bytes))],
    ["workspace", slots.every(slot => slot.isSized) ? bytesText(sum(slots, slot => slot.bytes)) : counted(slots.length, "slot")],
    data.runs && ["one run", timeText(runSeconds)]]));
}

// Enter goes to the next step that matches.
part("search").onkeydown = event => {
  const matching = event.key === "Enter" ? matchingSteps() : [];
  const next = matching.find(step => state.step === "" || step.number > Number(state.step)) ?? matching[0];
  if (next) location.hash = addressOf({step: next.number});
};
part("search").oninput = markSteps;
window.onhashchange = show;
showHeader();
show();
