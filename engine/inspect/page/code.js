
// Each kernel's code, cut from the program's listings when it is asked for.

function functionsIn(listing, pattern) {
  return new Map([...(listing ?? "").matchAll(pattern)].map(match => [match[1], match[0].trimEnd()]));
}

const finders = {
  llvm: () => functionsIn(data.llvm, /^define [^@\n]*@([\w.$]+)\([^]*?^}/gm),
  ptx: () => functionsIn(data.ptx, /^(?:\.visible )?\.(?:entry|func) +(?:\([^)]*\) *)?(\w+)\([^;{]*\{[^]*?^}/gm),
  asm: () => functionsIn(data.asm, /^([A-Za-z_]\w*):.*\n(?:(?![A-Za-z_]\w*:).*\n)*?\.Lfunc_end/gm),
};
const foundFunctions = {};

// The kernel's own functions come first, then those that they call, and last the one that launches it.
function functionsOf(language, name) {
  const all = foundFunctions[language] ||= finders[language]();
  const isOwn = other => other === name || (data.ptx && other.startsWith(name + "_"));
  const names = new Set([...all.keys()].filter(isOwn));
  const addCallees = () => {
    for (const caller of names)
      for (const word of all.get(caller).match(/[A-Za-z_]\w*/g)) if (all.has(word)) names.add(word);
  };
  if (name !== "tengra_entry") addCallees();
  if (all.has("launch_" + name)) {
    names.add("launch_" + name);
    addCallees();
  }
  return [...names].map(found => [found, all.get(found).replace(/\n\.Lfunc_end$/, "")]);
}

const TOKENS = new RegExp([
  /(?<stored># stored.*)/, /(?<comment>(?:; |# |\/\/).*)/, /(?<label>^[\w.$]+:)/, /(?<plain>"(?:[^"\\]|\\.)*")/,
  /(?<type>\b(?:[iufc](?:8|16|32|64|128)|i1|bf16|bool|float|double|half|ptr)\b)/,
  /(?<keyword>(?<=^\s+)[a-z][\w.]*(?=\s|;|$)|(?<== )[a-z_]+\b(?![\d[]))/].map(part => part.source).join("|"), "gm");
const LONGEST_COLOURED = 200000;

// Listings hold names only in quotes, with the escapes of their language.
function listing(text) {
  const made = element("pre");
  let copied = 0;
  for (const match of text.length > LONGEST_COLOURED ? [] : text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find(group => match.groups[group]);
    made.append(text.slice(copied, match.index), element("span." + kind, match[0]));
    copied = match.index + match[0].length;
  }
  made.append(text.slice(copied));
  return made;
}

function functionListings(language, name) {
  return functionsOf(language, name).map(([found, text], i) => {
    const section = element("details", element("summary", element("code", found),
      element("span.faint", ` \u00b7 ${counted(text.split("\n").length, "line")}`)));
    const fill = () => section.children.length > 1 || section.append(listing(text));
    section.ontoggle = fill;
    if (!i) fill();
    section.open = !i;
    return section;
  });
}
