const FILTERED = ["subtype", "view", "contrast", "target"];
const LINKED = { patient: "patient", feature: "feature", gene: "feature", pathway: "feature" };
const inOrder = new Intl.Collator("en", { numeric: true }).compare;

function quoted(cell) {
  return /["\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

function compareBy(column, direction) {
  const values = column.saved ?? column.shown;
  const size = (text) => Number(text.replace("inf", "Infinity"));
  return (a, b) => {
    if (!values[a] || !values[b]) return !values[a] - !values[b]; // Gaps go last either way.
    if (column.kind === "number") return direction * (size(values[a]) - size(values[b]) || 0);
    return direction * inOrder(column.shown[a], column.shown[b]);
  };
}

/** The rows that a search means: one subtype's, those of any name in a list, or those with every word. */
function searched(columns, rows, text) {
  const lower = (column) => (column.lower ??= column.shown.map((cell) => cell.toLowerCase()));
  const subtype = columns.find((each) => each.kind === "subtype");
  let rest = text.trim().toLowerCase();
  const number = subtype && (rest.match(/\bsubtype (\d+)\b/) ?? rest.match(/^(\d{1,2})$/));
  if (number && subtype.shown.includes(number[1])) {
    rows = rows.filter((row) => subtype.shown[row] === number[1]);
    rest = rest.replace(number[0], "").trim();
  }
  if (!rest) return rows;
  const named = columns.filter((each) => each.kind !== "number").map(lower);
  const equal = (names) => rows.filter((row) => named.some((cells) => names.has(cells[row])));
  const whole = equal(new Set([rest]));
  if (whole.length) return whole;
  const words = rest.split(/[\s,;]+/).filter(Boolean);
  // A word matches at the start of one in a cell, so that EGFR does not find VEGFR2.
  const starts = words.map((word) => new RegExp(`(^|[^a-z0-9])${word.replace(/[^a-z0-9]/g, "\\$&")}`));
  const withAll = rows.filter((row) => starts.every((start) => columns.some((each) => start.test(lower(each)[row]))));
  return withAll.length && !/[,;]/.test(rest) ? withAll : equal(new Set(words));
}

function setUpTable(box) {
  const columns = data.tables[box.dataset.table];
  const search = box.querySelector("input");
  const more = box.querySelector("[data-more]");
  const headers = [...box.querySelectorAll("th")];
  const order = columns[0].shown.map((_, row) => row);
  const printed = box.querySelector("tbody").rows.length;
  let limit = Number(box.dataset.first);
  const filters = columns.filter((each) => FILTERED.includes(each.name)).flatMap(menuOf);

  function menuOf(column) {
    const levels = [...new Set(column.shown)].filter(Boolean).sort(inOrder);
    if (levels.length < 2 || levels.length > 60 || order.length <= 10) return [];
    const named = (level) => (column.kind === "subtype" && /^\d+$/.test(level) ? `Subtype ${level}` : level);
    const options = levels.map((level) => make("option", { value: level }, named(level)));
    const menu = make("select", { "aria-label": column.heading }, make("option", { value: "" }, `Every ${column.name}`), options);
    menu.addEventListener("change", draw);
    search.parentNode.append(menu);
    return [{ column, menu }];
  }

  function matching() {
    const rows = order.filter((row) => filters.every(({ column, menu }) => !menu.value || column.shown[row] === menu.value));
    return searched(columns, rows, search.value);
  }

  function cell(column, row) {
    const element = document.createElement("td");
    const text = column.shown[row];
    element.className = column.kind;
    element.classList.toggle("grouped", column.grouped);
    element.append(text && Object.hasOwn(LINKED, column.name) ? cardLink(LINKED[column.name], text) : text);
    if (column.kind === "subtype" && text) element.style.setProperty("--colour", data.colours[text]);
    if (text.length > 28) element.classList.add("long");
    if (text.length > 140) {
      element.textContent = `${text.slice(0, 110)}… `;
      const all = element.appendChild(document.createElement("button"));
      all.textContent = "all";
      all.addEventListener("click", () => (element.textContent = text));
    }
    return element;
  }

  function draw() {
    const rows = matching();
    const lines = rows.slice(0, Math.max(limit, printed)).map((row, place) => {
      const line = document.createElement("tr");
      const { grouped, shown } = columns[0];
      if (grouped && shown[row] === shown[rows[place - 1]]) line.className = "continued";
      // In the page all along, since a browser counts its pages before a script could add rows.
      line.classList.toggle("for-paper", place >= limit);
      line.append(...columns.map((column) => cell(column, row)));
      return line;
    });
    box.querySelector("tbody").replaceChildren(...lines);
    const count = box.querySelector(".count");
    count.textContent = rows.length ? `${Math.min(limit, rows.length)} of ${rows.length.toLocaleString("en")} rows` : "No row matches";
    const wanted = search.value.trim();
    if (!rows.length && columns.some((each) => each.name === "feature")) count.append(" here. ", cardLink("feature", wanted, `Look up ${wanted}`));
    count.hidden = Math.min(limit, rows.length) === order.length;
    more.hidden = rows.length <= limit;
  }

  headers.forEach((header, position) => {
    header.addEventListener("click", () => {
      const ascending = header.getAttribute("aria-sort") !== "ascending";
      headers.forEach((each) => each.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      order.sort(compareBy(columns[position], ascending ? 1 : -1));
      draw();
    });
  });
  search.parentNode.hidden = order.length <= 5;
  search.addEventListener("input", draw);
  more.addEventListener("click", () => {
    limit *= 5;
    draw();
  });
  box.querySelector("[data-save-table]").addEventListener("click", ({ target }) => {
    const body = matching().map((row) => columns.map((each) => (each.saved ?? each.shown)[row] || "NA"));
    const lines = [columns.map((each) => each.name), ...body].map((line) => line.map(quoted).join("\t"));
    save(target.dataset.saveTable, "text/tab-separated-values", `${lines.join("\n")}\n`);
  });
  draw();
}

document.querySelectorAll("[data-table]").forEach(setUpTable);
for (const link of document.querySelectorAll('a[href^="#table-"]')) {
  link.addEventListener("click", () => (document.querySelector(link.hash).open = true));
}
