/** Everything that has a card, by its kind and name. */
function catalogue() {
  const entries = new Map();
  const add = (kind, name, what) => {
    const key = `${kind} ${name}`;
    if (!name) return;
    if (!entries.has(key)) entries.set(key, { kind, name, lower: name.toLowerCase(), what: new Set() });
    entries.get(key).what.add(what);
  };
  patientIds().forEach((id) => add("patient", id, "patient"));
  cards.categories.forEach(({ name }) => add("feature", name, "clinical"));
  for (const view of cards.views) {
    view.features.forEach((feature) => add("feature", geneOf(view, feature), view.name));
    view.features.forEach((feature) => add("feature", feature, view.name));
  }
  for (const table of ["enrichment", "gsea"]) columnOf(table, "name")?.forEach((name) => add("feature", name, "gene set"));
  return [...entries.values()];
}

function setUpSearch(form) {
  const input = form.querySelector("input");
  const list = form.querySelector("#suggestions");
  let entries;

  function suggest() {
    const typed = input.value.trim().toLowerCase();
    entries ??= catalogue();
    const rank = ({ lower }) => (lower === typed ? 0 : lower.startsWith(typed) ? 1 : 2);
    const found = typed ? entries.filter(({ lower }) => lower.includes(typed)) : [];
    const best = found.sort((a, b) => rank(a) - rank(b) || a.name.length - b.name.length).slice(0, 8);
    const links = best.map(({ kind, name, what }) => {
      const link = cardLink(kind, name);
      link.append(make("span", {}, [...what].slice(0, 3).join(", ")));
      return link;
    });
    // Enter never takes one gene for another that merely holds its letters.
    if (best.length && (rank(best[0]) === 0 || best[0].kind === "patient" || best[0].name.includes(" "))) links[0].className = "chosen";
    list.replaceChildren(...links);
    list.hidden = !links.length;
  }

  input.addEventListener("input", suggest);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || list.hidden) return;
    event.preventDefault();
    const links = [...list.children];
    const now = links.findIndex((link) => link.className);
    const next = links.at((Math.max(now, step > 0 ? -1 : 0) + step) % links.length);
    links.forEach((link) => (link.className = link === next ? "chosen" : ""));
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (input.value.trim()) location.hash = (list.querySelector(".chosen") ?? cardLink("feature", input.value.trim())).hash;
    list.hidden = true;
  });
  addEventListener("click", () => (list.hidden = true));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    input.select();
  });
}

setUpSearch(document.getElementById("find"));
