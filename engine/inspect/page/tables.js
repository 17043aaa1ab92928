
// The table of kernels with their profile, and the values that fusion has left in memory.

const perSecond = (step, amount) => step.profile?.seconds ? step.profile[amount] / step.profile.seconds / 1e9 : 0;

function kernelColumns() {
  const measured = (head, key, show) => ({head, key: step => -key(step), kind: ".number", show: step => step.profile && show(key(step))});
  const described = [
    {head: "step, kernel and ops", key: step => step.number, kind: ".wide", show: step => [element("div.clip", stepLink(step), " ", chips(step)),
      clipped("div.faint.mono", step.profile?.shapes ?? step.results.map(node => node.type).join(", "))]}];
  if (!data.runs) return described;
  return [...described,
    measured("time", step => step.seconds, timeText),
    measured("share", step => step.seconds, seconds =>
      [percent(seconds / runSeconds), styled(element("div.share"), {width: percent(seconds / slowestSeconds)})]),
    measured("GFLOP/s", step => perSecond(step, "flops"), rate => rate.toFixed(1)),
    measured("GB/s", step => perSecond(step, "bytes"), rate => rate.toFixed(1)),
    measured("limit", step => step.profile?.limit_share ?? 0, share => (100 * share).toFixed(0) + "%")];
}

function kernelsView() {
  const columns = kernelColumns(), body = element("tbody");
  const rows = steps.filter(step => step.name || step.owner?.op === "call").map(step =>
    ({step, row: forStep(element("tr", columns.map(column => element("td" + column.kind, column.show(step)))), step)}));
  const sortBy = column => {
    for (const {row} of rows.sort((a, b) => column.key(a.step) - column.key(b.step))) body.append(row);
  };
  const head = column => element("th" + column.kind, column.key
    ? Object.assign(titled(element("button", column.head), "Sort by this"), {onclick: () => sortBy(column)}) : column.head);
  sortBy(columns[data.runs ? 1 : 0]);
  const note = data.why_no_profile ?? `Means over ${data.runs} runs on ${counted(data.threads, "thread")}. ` +
    "The limit is the share of the FMA peak, or of the speed of copying as many bytes, whichever is higher.";
  return element("div", element("p.note", note), element("table", element("thead", element("tr", columns.map(head))), body));
}

function fusionView() {
  const byReason = new Map();
  for (const node of regions.flatMap(region => region.nodes).filter(node => node.reason && node.writer)) {
    if (!byReason.has(node.reason)) byReason.set(node.reason, []);
    byReason.get(node.reason).push(node);
  }
  const row = node => forStep(element("tr",
    element("td.wide", element("div.clip", element("span.chip", opName(node.origin)), element("code", `%${node.id} ${node.type}`)),
      clipped("div.faint", node.origin.place ?? "")),
    element("td.number", bytesText(node.bytes)), element("td", stepLink(node.writer)), element("td", stepLinks(node.readers))), node.writer);
  const section = ([reason, nodes]) => {
    const bytes = nodes.every(node => node.bytes !== undefined) ? ", " + bytesText(sum(nodes, node => node.bytes)) : "";
    return Object.assign(element("details",
      element("summary", element("b", reason), element("span.faint", ` \u00b7 ${counted(nodes.length, "value")}${bytes}`)),
      element("table", element("tr", element("th", "value"), element("th.number", "size"), element("th", "written by"), element("th", "read by")),
        nodes.map(row))), {open: nodes.length <= 8});
  };
  const weight = ([, nodes]) => sum(nodes, node => node.bytes ?? 1);
  return element("div", element("p.note", "A value is computed within the kernel that uses it, unless one of these reasons sends it to memory."),
    [...byReason].sort((a, b) => weight(b) - weight(a)).map(section));
}
