
// The panel beside the views: one step, or with none chosen the program as a whole.

const LANGUAGES = {nodes: "Primitives", kernel: "Kernel IR", llvm: "LLVM IR", asm: "Assembly", ptx: "PTX"};

function codeTabs(offered, contentOf) {
  const chosen = offered.includes(state.code) ? state.code : offered[0];
  return [element("div.tabs", offered.map(code => link(code === chosen ? "a.chosen" : "a", {code}, LANGUAGES[code]))), contentOf(chosen)];
}

function stepCode(step, language) {
  if (language === "kernel") return step.kernels.map(name => listing(data.kernels[name]));
  if (language !== "nodes") return functionListings(language, step.name);
  return listing(step.members.map(node => node.text + (step.results.includes(node) ? "  # stored" : "")).join("\n"));
}

function stepFigures(step) {
  const profile = step.profile;
  return profile && element("dl", figures([
    ["time", timeText(step.seconds)], ["share", percent(step.seconds / runSeconds)],
    profile.calls !== data.runs && ["calls", rounded(profile.calls / data.runs)],
    ["GFLOP/s", perSecond(step, "flops").toFixed(1)], ["GB/s", perSecond(step, "bytes").toFixed(1)],
    ["limit", (100 * profile.limit_share).toFixed(0) + "%"], ["items", profile.items], ["threads", profile.threads]]));
}

function valueRow(node, ...remark) {
  return element("tr", element("td.mono", `%${node.id} ${node.type}`), element("td.faint.number", bytesText(node.bytes)),
    element("td.wide", remark));
}

function readRow(step, node) {
  const writer = step.sources.find(source => source.node === node).step;
  const kind = node.isVariable ? "variable" : node.op;
  return valueRow(node, writer ? ["from ", stepLink(writer)] : clipped("div", `${kind} ${node.name ?? ""}`));
}

function storeRows(node) {
  return [valueRow(node, memoryText(node) && "in " + memoryText(node), node.readers.length ? ["; read by ", stepLinks(node.readers)] : null),
    node.reason && element("tr", Object.assign(element("td.faint.wide", "Stored because " + node.reason + "."), {colSpan: 3}))];
}

function stepDetails(step) {
  const reads = step.inputs.filter(node => node.op !== "constant" || node.bytes > 8);
  const twins = step.name ? steps.filter(other => other.name === step.name).length - 1 : 0;
  const section = (title, rows) => rows.length > 0 && [element("h3", title), element("table", rows)];
  return [
    element("h2", step.label),
    element("div.faint", `Step ${step.number}`, twins ? `, whose code also serves ${counted(twins, "other step")}` : "",
      " \u00b7 ", link("a", {step: ""}, "whole program")),
    stepFigures(step),
    section("Ops", step.origins.map(origin =>
      element("tr", element("td", element("span.chip", opName(origin))), clipped("td.wide", origin.place ?? "")))),
    section("Reads", reads.map(node => readRow(step, node))),
    section("Writes", step.results.map(storeRows)),
    codeTabs(step.name ? ["nodes", "kernel", "llvm", data.ptx ? "ptx" : "asm"] : ["nodes"], language => stepCode(step, language))];
}

function programDetails() {
  const main = data.graph, port = (direction, name, node) =>
    element("tr", element("td.faint", direction), element("td.wide", clipped("div", name)), element("td.mono", node.type));
  const isNamed = given => "name" in given, variables = main.nodes.filter(node => node.isVariable);
  const slowest = steps.filter(step => step.profile).sort((a, b) => b.seconds - a.seconds).slice(0, 5);
  return [
    element("h2", "Whole program"), element("div.faint", "Choose a kernel to see its profile and its code."),
    element("h3", "Inputs and outputs"),
    element("table", main.inputs.filter(isNamed).map(input => port("input", input.name, main.nodes[input.node])),
      main.outputs.filter(isNamed).map(output => port("output", output.name, main.nodes[output.node]))),
    variables.length > 0 && element("details", element("summary", counted(variables.length, "variable")),
      element("table", variables.map(node => port("variable", node.name, node)))),
    element("h3", "Slowest kernels"),
    data.runs ? element("table", slowest.map(step => element("tr", element("td", stepLink(step)), element("td.wide.clip", chips(step)),
      element("td.number", timeText(step.seconds)), element("td.number.faint", percent(step.seconds / runSeconds)))))
      : element("div.faint", data.why_no_profile),
    element("h3", "Host program"), codeTabs(["llvm", "asm"], language => functionListings(language, "tengra_entry"))];
}
