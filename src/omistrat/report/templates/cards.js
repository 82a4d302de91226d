const cards = data.cards;
const LEVEL_COLOURS = ["#2166ac", "#8ebddb", "#d9dde1", "#f0a283", "#b2182b", "#ffffff"];
const LEVEL_NAMES = {
  values: ["Lowest fifth", "2nd", "3rd", "4th", "Highest fifth", "Not measured"],
  calls: ["Deep loss", "Loss", "Neutral", "Gain", "Amplified", "Not measured"],
  binary: ["Absent", "", "", "", "Present", "Not measured"],
};
const CATEGORY_COLOURS = ["#44aa99", "#882255", "#ddcc77", "#4b4099", "#88ccee", "#cc6677", "#117733", "#999933", "#aa4499", "#333333"];
const NAMING = ["feature", "gene", "drug", "pathway", "signature", "name", "term", "column"];
const MOST_SHOWN = 8;
const DOSE = /^[_:@ ](c|d|dose)?[\d.]+ ?([nuµm]M)?$/;

const same = (a, b) => a.toLowerCase() === b.toLowerCase();
const rounded = (value) => Number(value.toPrecision(3)).toLocaleString("en", { maximumSignificantDigits: 3 }).replace("-", "−");
const dot = (colour, ...children) => make("span", { class: "dot", style: `--colour:${colour}` }, ...children);
const about = (text) => make("p", { class: "about" }, text);
const geneOf = (view, feature) => (Object.hasOwn(view.genes, feature) ? view.genes[feature] : "");
const columnOf = (table, name) => data.tables[table]?.find((each) => each.name === name)?.shown;

function bytes(view, key) {
  view.decoded ??= {};
  if (!view.decoded[key]) {
    const text = atob(view[key]);
    const decoded = (view.decoded[key] = new Uint8Array(text.length));
    for (let i = 0; i < text.length; i++) decoded[i] = text.charCodeAt(i);
  }
  return view.decoded[key];
}

/** For each group: its 5th, 25th, 50th, 75th and 95th percentiles and its mean, or null. */
function boxesOf(view, feature) {
  const ends = new DataView(bytes(view, "ends").buffer, 8 * feature);
  const [low, high] = [0, 4].map((offset) => ends.getFloat32(offset, true));
  return cards.groups.map((_, group) => {
    const start = 6 * (feature * cards.groups.length + group);
    const steps = [...bytes(view, "boxes").subarray(start, start + 6)];
    return steps[0] === 255 ? null : steps.map((step) => low + (step / 254) * (high - low));
  });
}

function levelsOf(view, feature) {
  const row = view.levelled ? view.levelled.indexOf(feature) : feature;
  if (row < 0 || !cards.patients) return null;
  const start = row * Math.ceil(cards.patients.ids.length / 3);
  return cards.patients.ids.map((_, i) => Math.floor(bytes(view, "levels")[start + Math.floor(i / 3)] / 6 ** (i % 3)) % 6);
}

function boxPlot(view, boxes) {
  const known = boxes.filter(Boolean);
  const shares = view.kind === "binary";
  const [low, high] = shares ? [0, 1] : [Math.min(...known.map((box) => box[0])), Math.max(...known.map((box) => box[4]))];
  const x = (value) => 104 + (190 * (value - low)) / (high - low || 1);
  const rows = boxes.map((box, group) => {
    const { name, colour } = cards.groups[group];
    const y = 12 + 22 * group;
    const label = make("text", { x: 0, y: y + 4 }, name.length > 15 ? `${name.slice(0, 14)}…` : name);
    const figure = (text) => make("text", { x: 352, y: y + 4, "text-anchor": "end" }, text);
    if (!box) return make("g", {}, label, figure("no values"));
    const bar = (from, to) => make("rect", { x: x(from), y: y - 7, width: Math.max(2, x(to) - x(from)), height: 14, rx: 2, fill: colour });
    if (shares) return make("g", {}, label, bar(0, box[5]), figure(`${Math.round(100 * box[5])}%`));
    const whisker = make("line", { x1: x(box[0]), x2: x(box[4]), y1: y, y2: y, stroke: colour });
    const median = make("line", { x1: x(box[2]), x2: x(box[2]), y1: y - 7, y2: y + 7, stroke: "#1f2933", "stroke-width": 2 });
    return make("g", {}, label, whisker, bar(box[1], box[3]), median, figure(rounded(box[view.kind === "calls" ? 5 : 2])));
  });
  const ends = shares || !known.length ? [] : [low, high].map((end) => make("text", { x: x(end), y: 16 + 22 * rows.length, "text-anchor": "middle", opacity: 0.65 }, rounded(end)));
  return make("svg", { class: "boxes", viewBox: `0 0 352 ${22 * rows.length + (shares ? 2 : 20)}` }, rows, ends);
}

/** Each drawn patient of the page's map, with their place in its SVG. */
function mapPoints() {
  return (data.names.patient_map ?? []).flatMap(({ x, y, points }) =>
    points.map((name, i) => ({ id: name.slice(0, name.lastIndexOf("\n")), x: x[i], y: y[i] })),
  );
}

/** Lay marks over the page's map, and return a copy of it for the card. */
function markMap(marks) {
  const frame = document.querySelector('[data-figure=patient_map] [role="img"]');
  if (!frame || !marks.length) return null;
  frame.firstElementChild.append(make("g", { class: "mark" }, marks));
  const copy = frame.cloneNode(true);
  copy.style.cssText += `;width:100%;min-width:0;--width:${frame.parentNode.style.getPropertyValue("--width")}`;
  return copy;
}

function recolouredMap(title, colourOf, key) {
  const place = new Map(cards.patients?.ids.map((id, i) => [id, i]));
  const points = mapPoints().filter(({ id }) => place.has(id));
  if (!points.length) return [];
  const top = Math.min(...points.map(({ y }) => y)) - 14;
  const cover = make("rect", { width: "100%", height: "100%", fill: "#fff" });
  const caption = make("text", { x: 8, y: top, "font-size": 9, fill: "#1f2933" }, `Coloured by ${title}`);
  const r = points.length < 1000 ? 2.4 : 1.6;
  const dots = points.map(({ id, x, y }) => make("circle", { cx: x, cy: y, r, fill: colourOf(place.get(id)), stroke: "#0003", "stroke-width": 0.3 }));
  return [make("h3", {}, "On the patient map"), markMap([cover, caption, ...dots]), make("p", { class: "key" }, key.map(([name, colour]) => dot(colour, name)))];
}

function featureMap(view, feature) {
  const title = `${view.features[feature]} in ${view.name}`;
  const levels = levelsOf(view, feature);
  if (levels) {
    const colours = view.kind === "binary" ? LEVEL_COLOURS.with(0, LEVEL_COLOURS[2]) : LEVEL_COLOURS;
    const key = [...new Set(levels)].sort().map((level) => [LEVEL_NAMES[view.kind][level], colours[level]]);
    return recolouredMap(title, (patient) => colours[levels[patient]], key);
  }
  return cards.patients && data.names.patient_map ? [about("The page has no room for each patient's value of this feature.")] : [];
}

function markPatient(id) {
  const stroke = { fill: "none", stroke: "#1f2933", "stroke-width": 1.4 };
  for (const drawing of document.querySelectorAll('[data-figure=heatmap], [data-figure=oncoprint]')) {
    const grids = data.names[drawing.dataset.figure].filter((layer) => layer.columns);
    const grid = grids.find(({ columns }) => columns.includes(id));
    if (!grid) continue;
    const width = (grid.x[1] - grid.x[0]) / grid.columns.length;
    const edges = grids.flatMap(({ y }) => y);
    const [top, bottom] = [Math.min(...edges), Math.max(...edges)];
    const box = { x: grid.x[0] + width * grid.columns.indexOf(id) - 1, y: top, width: width + 2, height: bottom - top };
    drawing.querySelector("svg").append(make("rect", { class: "mark", ...box, ...stroke, "stroke-width": 0.8 }));
  }
  const points = mapPoints().filter((point) => point.id === id);
  return markMap(points.map(({ x, y }) => make("circle", { cx: x, cy: y, r: 6, ...stroke })));
}

function pairs(entries) {
  const known = entries.filter(([, value]) => value);
  return known.length ? make("dl", {}, known.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)])) : null;
}

/** The cells of a patient's first row in a table, each under its heading. */
function rowOf(table, id) {
  const row = columnOf(table, "patient")?.indexOf(id) ?? -1;
  if (row < 0) return [];
  return data.tables[table].filter((each) => each.name !== "patient").map((each) => [each.heading, each.shown[row], each]);
}

function patientIds() {
  return columnOf("subtypes", "patient") ?? cards.patients?.ids ?? [];
}

function subtypeOf(id) {
  const subtype = rowOf("subtypes", id).find(([, , column]) => column.kind === "subtype")?.[1];
  if (subtype) return dot(data.colours[subtype], /^\d+$/.test(subtype) ? `Subtype ${subtype}` : subtype);
  const group = cards.groups[cards.patients?.groups[cards.patients.ids.indexOf(id)]];
  return group && dot(group.colour, group.name);
}

function patientCard(typed) {
  const ids = patientIds();
  const id = ids.includes(typed) ? typed : ids.find((each) => same(each, typed));
  if (id === undefined) {
    return [make("h2", {}, typed), about(cards.patients ? "There is no such patient in this result." : "This report holds no patient-level data.")];
  }
  const place = cards.patients.ids.indexOf(id);
  const views = Object.entries(cards.patients.lacking);
  const having = (has) => place >= 0 && views.filter(([, lacking]) => lacking.includes(place) !== has).map(([name]) => name).join(", ");
  const own = rowOf("subtypes", id).filter(([, , column]) => column.kind !== "subtype");
  const nearest = rowOf("nearest_patients", id).map(([, other]) => make("li", {}, cardLink("patient", other), " ", make("span", { class: "about" }, subtypeOf(other))));
  const map = markPatient(id);
  const titled = (title, body) => (body ? [make("h3", {}, title), body] : []);
  return [
    make("h2", {}, id),
    make("p", {}, subtypeOf(id)),
    pairs([...own, ["Views", having(true)], ["Lacks", having(false)]]),
    ...titled("Sample check", pairs(rowOf("sample_checks", id).filter(([, , column]) => column.name === "detail"))),
    ...titled("On the patient map", map ?? (data.names.patient_map && about("Not among the patients that the map draws."))),
    ...titled("Nearest patients", nearest.length && make("ul", {}, nearest)),
    ...titled("Clinical values", place < 0 ? about("The page holds these for a sample of the patients.") : pairs(cards.patients.clinical.map(({ name, values }) => [name, values[place]]))),
    ...titled("Microenvironment", pairs(rowOf("microenvironment", id).slice(0, 3))),
  ];
}

function categoryCard({ name, levels, counts }) {
  if (!levels.length) return [about("A clinical column with too many different values to count.")];
  const head = make("tr", {}, make("th"), cards.groups.map((group) => make("th", { class: "number" }, group.name)));
  const rows = levels.map((level, i) => make("tr", {}, make("td", {}, level), counts[i].map((count) => make("td", { class: "number" }, count))));
  const values = cards.patients?.clinical.find((each) => each.name === name)?.values;
  const colour = (level) => CATEGORY_COLOURS[levels.indexOf(level) % CATEGORY_COLOURS.length] ?? "#fff";
  const map = values ? recolouredMap(name, (patient) => colour(values[patient]), levels.map((level) => [level, colour(level)])) : [];
  return [about("Patients at each level of this clinical column."), make("div", { class: "scroll" }, make("table", {}, head, rows)), ...map];
}

/** Links to the tables that have a row for this name, which then show only those rows. */
function mentions(name) {
  const links = [...document.querySelectorAll("[data-table]")].flatMap((box) => {
    const naming = data.tables[box.dataset.table].filter((each) => NAMING.includes(each.name));
    const count = Math.max(0, ...naming.map((each) => each.shown.filter((cell) => same(cell, name)).length));
    if (!count) return [];
    const link = make("a", { href: `#${box.id}` }, box.querySelector("h3").textContent);
    link.addEventListener("click", () => {
      box.open = true;
      box.querySelector("input").value = name;
      box.querySelector("input").dispatchEvent(new Event("input"));
    });
    return [make("li", {}, link, ` (${count} ${count > 1 ? "rows" : "row"})`)];
  });
  return links.length ? [make("h3", {}, "In the tables"), make("ul", {}, links)] : [];
}

function featureCard(name) {
  const matching = (test) => cards.views.flatMap((view) => view.features.flatMap((each, feature) => (test(each, view) ? [{ view, feature }] : [])));
  const exact = matching((each, view) => same(each, name) || same(geneOf(view, each), name));
  // A drug is measured by its doses: ibrutinib_1, ibrutinib_2.
  const found = exact.length ? exact : matching((each) => same(each.slice(0, name.length), name) && DOSE.test(each.slice(name.length)));
  const category = cards.categories.find((each) => same(each.name, name));
  const tables = mentions(name);
  const omics = cards.views.slice(0, cards.omics);
  const lacking = omics.filter((view) => !found.some((each) => each.view === view)).map((view) => view.name).join(", ");
  const absent = cards.everyFeature ? `Not measured in ${lacking}.` : `Not measured in ${lacking}, or not among the most variable features, which the page holds. The result folder's tables have every feature.`;
  const title = make("h2", {}, name);
  if (category && !exact.length) return [title, ...categoryCard(category), ...tables];
  if (!found.length) return [title, make("p", {}, tables.length ? "Not measured as a feature of its own." : absent), ...tables];

  // The best-known view leads, and one view's many probes do not crowd out the others.
  const firsts = found.filter((each, i) => found.findIndex(({ view }) => view === each.view) === i);
  const shown = [...new Set([...firsts, ...found])].slice(0, MOST_SHOWN);
  const map = make("div");
  const colourBy = ({ view, feature }) => {
    clearMarks();
    map.replaceChildren(...featureMap(view, feature).filter(Boolean));
  };
  const plots = shown.flatMap((each) => {
    const { view, feature } = each;
    const note = [view.features[feature] !== name && view.features[feature], view.logged && "log2"].filter(Boolean).join(", ");
    const button = shown.length > 1 && data.names.patient_map && make("button", { type: "button", class: "recolour" }, "Colour the map");
    button && button.addEventListener("click", () => colourBy(each));
    return [make("h3", {}, view.name, " ", make("span", {}, note), " ", button), boxPlot(view, boxesOf(view, feature))];
  });
  colourBy(shown.find(({ view }) => view.name === cards.geneView) ?? shown[0]);
  const boxed = shown.some(({ view }) => view.kind !== "binary");
  return [
    title,
    ...plots,
    boxed && about(`Boxes hold the middle half, and lines 90%, of ${cards.sampled ? `a sample of ${cards.sampled.toLocaleString("en")} patients` : "the patients"}. The number is the median; for calls, the mean.`),
    cards.outcomes.some((each) => same(each, name)) && about("These values take no account of censoring, so they are not survival."),
    found.length > shown.length && about(`${found.length - shown.length} more features belong to it. Search for one by its own name.`),
    lacking && found.some(({ view }) => omics.includes(view)) && about(absent),
    map,
    ...tables,
  ];
}

function clearMarks() {
  document.querySelectorAll("main .mark").forEach((each) => each.remove());
}

function showCard() {
  const card = document.getElementById("card");
  const [, kind, spelt] = location.hash.match(/^#(patient|feature)=(.*)/s) ?? [];
  clearMarks();
  card.hidden = !kind;
  if (!kind) return card.replaceChildren();
  const name = new URLSearchParams(`name=${spelt.replace(/[+&]/g, encodeURIComponent)}`).get("name");
  const close = make("button", { type: "button", class: "close" }, "Close");
  close.addEventListener("click", closeCard);
  card.replaceChildren(close, ...(kind === "patient" ? patientCard : featureCard)(name).filter(Boolean));
  card.scrollTop = 0;
}

function closeCard() {
  // An address that names nothing leaves the page where it is.
  if (!document.getElementById("card").hidden) location.hash = "_";
}

addEventListener("hashchange", showCard);
addEventListener("keydown", ({ key }) => key === "Escape" && closeCard());
showCard();
