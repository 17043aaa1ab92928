
// The graph: a box for each step, in layers. A layer has few columns, and an edge that cannot pass through the layers
// between its ends takes a track beside them, so the width stays bounded for a model of any depth.

const NARROWEST_BOX = 190, WIDEST_BOX = 320, PORT_HEIGHT = 44, CHIP_ROW = 21, MOST_CHIP_ROWS = 4;
const COLUMN_GAP = 14, LAYER_GAP = 26, MOST_COLUMNS = 3;

// Constants and variables are left out. The details of each step list those that it reads.
function verticesOf(region) {
  const byId = new Map(), byStep = new Map(), all = [];
  const add = vertex => all[all.push(Object.assign(vertex, {users: []})) - 1];
  const connect = (vertex, sources) => {
    vertex.sources = [...new Set(sources.map(({node, step}) => step ? byStep.get(step) : byId.get(node.id)).filter(Boolean))];
    for (const source of vertex.sources) source.users.push(vertex);
  };
  for (const node of region.inputs.map(port => region.nodes[port.node]))
    if (!node.isVariable) byId.set(node.id, add({name: "input " + node.name, node, sources: []}));
  for (const step of region.steps) {
    byStep.set(step, add({step}));
    connect(byStep.get(step), step.sources);
  }
  region.outputs.forEach((output, i) => {
    const node = region.nodes[output.node];
    if (!("variable" in output)) connect(add({name: "output " + (output.name ?? i), node}), [{node, step: node.writer}]);
  });
  return all;
}

// Returns the cells, by layer and column. A vertex that reads nothing stands just above its first user.
function placeVertices(vertices) {
  const cells = new Map(), waits = vertex => !vertex.sources.length && vertex.users.length;
  const place = (vertex, layer, column, direction) => {
    const columns = [...Array(MOST_COLUMNS).keys()].sort((a, b) => Math.abs(a - column) - Math.abs(b - column));
    for (; ; layer += direction) {
      if (!cells.has(layer)) cells.set(layer, []);
      vertex.column = columns.find(c => !cells.get(layer)[c]);
      if (vertex.column !== undefined) break;
    }
    vertex.layer = layer;
    cells.get(layer)[vertex.column] = vertex;
  };
  for (const vertex of vertices.filter(v => !waits(v))) {
    const sources = vertex.sources.filter(v => !waits(v));
    const column = sources.reduce((least, v) => Math.min(least, v.column), sources.length ? MOST_COLUMNS : 0);
    place(vertex, largest(sources, v => v.layer + 1), column, 1);
  }
  for (const vertex of vertices.filter(waits)) {
    const first = vertex.users.reduce((a, b) => b.layer < a.layer ? b : a);
    place(vertex, first.layer - 1, first.column, -1);
  }
  return cells;
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "12px system-ui, sans-serif";

function chipRows(step, boxWidth) {
  const padding = 15, room = boxWidth - 22;
  let rows = 1, used = 0;
  for (const origin of step.origins) {
    const width = ruler.measureText(opName(origin)).width + padding;
    if (used && used + width > room) [rows, used] = [rows + 1, 0];
    used += width;
  }
  return Math.min(rows, MOST_CHIP_ROWS);
}

function heightOf({step}, boxWidth) {
  return step ? 32 + CHIP_ROW * chipRows(step, boxWidth) + (step.results.length ? 16 : 0) + (step.results[0]?.reason ? 16 : 0) : PORT_HEIGHT;
}

// Each edge passes the layers between its ends in a column that is free there, or else in its source's track.
function routeEdges(vertices, cells) {
  const trackEnds = [], passages = new Map(), edges = [];
  for (const from of [...vertices].sort((a, b) => a.layer - b.layer))
    for (const to of from.users) {
      const layers = [];
      for (let layer = from.layer + 1; layer < to.layer; layer++) layers.push(layer);
      const isFree = column => layers.every(layer => !cells.get(layer)[column] && (passages.get(layer + "," + column) ?? from) === from);
      const column = [from.column, to.column].find(isFree);
      edges.push({from, to, column});
      if (column !== undefined) {
        for (const layer of layers) passages.set(layer + "," + column, from);
      } else if (from.track === undefined) {
        from.track = trackEnds.findIndex(end => end <= from.layer);
        if (from.track < 0) from.track = trackEnds.length;
        trackEnds[from.track] = largest(from.users, user => user.layer);
      }
    }
  return {edges, trackCount: trackEnds.length};
}

// The tracks are on the left, and the boxes share what is left of the view's width.
function fitColumns(columnCount, trackCount) {
  const trackStep = trackCount > 20 ? 3 : 6, left = trackCount && 12 + trackCount * trackStep;
  const room = document.getElementById("view").offsetWidth - 48 - left + COLUMN_GAP;
  const boxWidth = Math.max(NARROWEST_BOX, Math.min(WIDEST_BOX, Math.floor(room / columnCount) - COLUMN_GAP));
  return {boxWidth, width: left + columnCount * (boxWidth + COLUMN_GAP) - COLUMN_GAP,
    middleOf: column => left + column * (boxWidth + COLUMN_GAP) + boxWidth / 2, trackAt: track => left - 14 - track * trackStep};
}

// Sets each vertex's middle, top and height, and returns each layer's top and bottom.
function measureLayers(cells, grid) {
  const bands = new Map();
  let top = 0;
  for (const layer of [...cells.keys()].sort((a, b) => a - b)) {
    cells.get(layer).forEach(vertex => vertex.height = heightOf(vertex, grid.boxWidth));
    const height = largest(cells.get(layer), vertex => vertex.height);
    cells.get(layer).forEach(vertex => Object.assign(vertex, {x: grid.middleOf(vertex.column), y: top + (height - vertex.height) / 2}));
    bands.set(layer, {top, bottom: top + height});
    top += height + LAYER_GAP;
  }
  return bands;
}

function edgePath(from, to, via, bands) {
  const start = from.x, end = to.x;
  const turn = (x, y, next) => `V${y}C${x},${y + LAYER_GAP * 0.6} ${next},${y + LAYER_GAP * 0.1} ${next},${y + LAYER_GAP - 5}`;
  const leave = bands.get(from.layer).bottom, arrive = bands.get(to.layer).top - LAYER_GAP;
  const middle = to.layer === from.layer + 1 ? turn(start, leave, end) : turn(start, leave, via) + turn(via, arrive, end);
  return `M${start},${from.y + from.height}${middle}V${to.y}m-3.5,-5l3.5,5l3.5,-5`;
}

function stepBox(step, boxWidth) {
  const result = step.results[0], reason = result?.reason;
  const more = step.results.length > 1 ? ` and ${step.results.length - 1} more` : "";
  return forStep(link(step.owner ? "a.box.host" : "a.box", {step: step.number},
    element("div.head", element("span.clip", element("span.faint", step.number + " "), element("b", step.label)),
      step.profile && element("span.faint", timeText(step.seconds))),
    styled(element("div.chips", chips(step)), {height: CHIP_ROW * chipRows(step, boxWidth) + "px"}),
    result && clipped("div.mono.small", result.type + more),
    reason && clipped("div.faint.small", reason),
    step.profile && styled(element("div.heat"), {width: percent(step.seconds / slowestSeconds)})), step);
}

function drawRegion(region) {
  const namespace = "http://www.w3.org/2000/svg";
  const vertices = verticesOf(region), cells = placeVertices(vertices), {edges, trackCount} = routeEdges(vertices, cells);
  const grid = fitColumns(largest(vertices, vertex => vertex.column) + 1, trackCount), bands = measureLayers(cells, grid);
  const lines = document.createElementNS(namespace, "svg"), canvas = element("div.canvas", lines);
  for (const {from, to, column} of edges) {
    const path = lines.appendChild(document.createElementNS(namespace, "path"));
    path.setAttribute("d", edgePath(from, to, column === undefined ? grid.trackAt(from.track) : grid.middleOf(column), bands));
    path.dataset.ends = [from, to].map(vertex => vertex.step?.number ?? "").join(" ");
  }
  for (const vertex of vertices) {
    const box = vertex.step ? stepBox(vertex.step, grid.boxWidth)
      : element("div.box.port", clipped("b", vertex.name), clipped("div.mono.small", vertex.node.type));
    canvas.append(styled(box, {left: vertex.x - grid.boxWidth / 2 + "px", top: vertex.y + "px", width: grid.boxWidth + "px", height: vertex.height + "px"}));
  }
  return styled(canvas, {width: grid.width + "px", height: largest(vertices, vertex => vertex.y + vertex.height) + "px"});
}

const regionHeading = region => regions.length > 1 && element("h3", region.title, region.ownerStep && [" of ", stepLink(region.ownerStep)]);

function graphView() {
  return element("div",
    element("p.note", "Each box is one kernel: the ops that are fused in it, the value that it stores, and why it stores that."),
    regions.map(region => [regionHeading(region), drawRegion(region)]));
}
