"use strict";
// The data, with each step linked to the values that it reads and to the steps that made them.

const data = JSON.parse(document.getElementById("data").textContent);
const regions = [], steps = [];
const sum = (items, amount) => items.reduce((total, item) => total + (amount(item) || 0), 0);
const largest = (items, amount) => items.reduce((most, item) => Math.max(most, amount(item) || 0), 0);
const opName = origin => (origin.gradient ? "gradient of " : "") + (origin.op || "");
// Views and constants belong to the op that wrote them, and say little of what a kernel does.
const layoutOps = new Set(["constant", "reshape", "broadcast", "size", "iota"]);

function originsOf(nodes) {
  const working = nodes.filter(node => !layoutOps.has(node.op)), seen = new Map();
  for (const node of working.length ? working : nodes) seen.set(opName(node.origin) + "\n" + node.origin.place, node.origin);
  return [...seen.values()];
}

function describeStep(step, region) {
  const nodes = ids => ids.map(id => region.nodes[id]);
  step.owner = region.nodes[step.node];
  step.members = step.owner ? [step.owner] : nodes(step.nodes);
  step.inputs = nodes(step.reads);
  step.results = step.owner ? step.owner.results || [] : nodes(step.stores);
  step.label = step.name || (step.owner ? step.owner.routine || step.owner.op : "no work");
  step.origins = originsOf(step.members.length ? step.members : step.results);
  step.seconds = step.profile ? step.profile.seconds / data.runs : 0;
  step.words = [step.label, ...step.members.map(node => node.op), ...step.results.map(node => node.type),
    ...step.origins.flatMap(origin => [opName(origin), origin.place || ""])].join("\n").toLowerCase();
}

function linkRegion(region, title) {
  region.title = title;
  regions.push(region);
  region.inputs.forEach((port, i) => Object.assign(region.nodes[port.node], {name: port.name ?? port.variable ?? i, isVariable: "variable" in port}));
  for (const node of region.nodes) {
    node.readers = [];
    if (node.op === "result") (region.nodes[node.operands[0]].results ||= []).push(node);
  }
  region.steps.forEach((step, position) => {
    Object.assign(step, {region, position, number: steps.length});
    steps.push(step);
    describeStep(step, region);
    // A scatter goes on in the memory that the step before it has filled.
    step.sources = [...step.inputs, ...step.results.filter(node => node.writer)].map(node => ({node, step: node.writer}));
    for (const node of step.inputs) node.readers.push(step);
    for (const node of step.results) {
      node.firstWriter ||= step;
      node.writer = step;
    }
    (step.regions || []).forEach((inner, i) => {
      const role = step.owner.op === "while" ? "Body" : i ? "Else branch" : "Then branch";
      inner.ownerStep = step;
      linkRegion(inner, role);
    });
  });
}

linkRegion(data.graph, "Main program");
const slowestSeconds = largest(steps, step => step.seconds);
const runSeconds = data.runs ? data.seconds / data.runs : 0;

// A region's slots, each with its tenants and the size of the largest. A loop's value has two that trade places.
function slotsOf(region) {
  const slots = new Map();
  for (const node of region.nodes) {
    const memory = node.memory;
    if (!memory || !node.writer || memory.index === undefined || !["slot", "loop"].includes(memory.kind)) continue;
    for (const index of memory.kind === "loop" ? [memory.index, memory.index + 1] : [memory.index]) {
      if (!slots.has(index)) slots.set(index, {index, tenants: []});
      slots.get(index).tenants.push(node);
    }
  }
  for (const slot of slots.values()) {
    slot.isSized = slot.tenants.every(node => node.bytes !== undefined);
    slot.bytes = largest(slot.tenants, node => node.bytes);
  }
  return [...slots.values()].sort((a, b) => a.index - b.index);
}
