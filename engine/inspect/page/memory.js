
// The memory plan: a lane for each slot, with a bar for each value from the step that writes it to the last that reads it.

const lifeOf = node => ({first: node.firstWriter.position, last: Math.max(node.writer.position, largest(node.readers, step => step.position))});

function lane(label, amount, height, bars) {
  return element("div.slot", element("div", element("span", label), element("span.faint", amount)),
    styled(element("div.lane", bars), {height: height + "px"}));
}

function tenantBar(node, slot, region) {
  const {first, last} = lifeOf(node), count = region.steps.length;
  const bar = link(node.memory.over === undefined ? "a.tenant" : "a.tenant.reuses", {step: node.writer.number});
  titled(bar, `%${node.id} ${node.type} ${bytesText(node.bytes)}`, `from ${node.writer.label}, in ${memoryText(node)}`);
  return forStep(styled(bar, {left: 100 * (first + 0.5) / count + "%", width: 100 * Math.max(last - first, 0.5) / count + "%",
    height: slot.isSized ? percent(node.bytes / (slot.bytes || 1)) : "100%"}), node.writer);
}

// In a step that writes over a value, the two count as one.
function liveLane(region, slots) {
  const count = region.steps.length, live = Array(count).fill(0);
  for (const node of slots.flatMap(slot => slot.tenants)) {
    const {first, last} = lifeOf(node);
    for (let at = first + (node.memory.over !== undefined); at <= last; at++) live[at] += node.bytes;
  }
  const peak = largest(live, bytes => bytes);
  return lane("in use", bytesText(peak), 70, region.steps.map((step, at) => forStep(styled(
    titled(link("a.tenant.total", {step: step.number}), `${bytesText(live[at])} during ${step.label}`),
    {left: 100 * at / count + "%", width: 100 / count + "%", height: percent(live[at] / (peak || 1))}), step)));
}

function slotTable(slots) {
  const row = (slot, node) => forStep(element("tr", element("td", slot.index), element("td.mono", "%" + node.id),
    clipped("td.mono.wide", node.type), element("td.number", bytesText(node.bytes)),
    element("td.number", node.memory.over === undefined ? "" : "%" + node.memory.over),
    element("td", stepLink(node.writer)), element("td", node.readers.length ? stepLink(node.readers.at(-1)) : null)), node.writer);
  const heads = ["slot", "value", "type", "size", "over", "written by", "last read by"];
  return element("table", element("tr", heads.map((head, i) => element(i === 3 || i === 4 ? "th.number" : "th", head))),
    slots.map(slot => slot.tenants.map(node => row(slot, node))));
}

function regionMemory(region) {
  const slots = slotsOf(region), tenants = slots.flatMap(slot => slot.tenants);
  if (!slots.length) return [regionHeading(region), element("p", "No intermediate goes to memory.")];
  const isSized = slots.every(slot => slot.isSized), most = largest(slots, slot => slot.bytes) || 1;
  const sizes = isSized
    ? ` of ${bytesText(sum(slots, slot => slot.bytes))} in all. Apart they would take ${bytesText(sum(tenants, node => node.bytes))}.`
    : ". Some sizes are known only in a run.";
  return [regionHeading(region), element("p", `${counted(tenants.length, "value")} in ${counted(slots.length, "slot")}${sizes}`),
    isSized && liveLane(region, slots),
    slots.map(slot => lane("slot " + slot.index, slot.isSized ? bytesText(slot.bytes) : "", 20 + 50 * slot.bytes / most,
      slot.tenants.map(node => tenantBar(node, slot, region)))),
    element("h3", "Values"), slotTable(slots)];
}

function memoryView() {
  return element("div",
    element("p.note", "The steps run from left to right. A bar is a value's life, and its height is its share of the slot. A purple one is written over its operand."),
    regions.map(regionMemory));
}
