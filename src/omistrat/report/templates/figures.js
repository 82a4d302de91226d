function nameAt(layers, point) {
  let best = null;
  let nearest = 6;
  for (const { x, y, points, rows, columns } of layers) {
    if (points) {
      points.forEach((name, i) => {
        const distance = Math.hypot(x[i] - point.x, y[i] - point.y);
        if (distance < nearest) [best, nearest] = [name, distance];
      });
    } else {
      const column = columns[Math.floor(((point.x - x[0]) / (x[1] - x[0])) * columns.length)];
      const row = rows[Math.floor(((point.y - y[0]) / (y[1] - y[0])) * rows.length)];
      if (row !== undefined && column !== undefined) return `${row}\n${column}`;
    }
  }
  return best;
}

function setUpHover(drawing) {
  const svg = drawing.querySelector("svg");
  const tip = document.getElementById("tip");
  const show = (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const name = nameAt(data.names[drawing.dataset.figure], point);
    tip.hidden = !name;
    tip.textContent = name;
    tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${Math.max(4, event.clientY - tip.offsetHeight - 8)}px`;
  };
  svg.addEventListener("pointermove", show);
  svg.addEventListener("pointerdown", show);
  svg.addEventListener("mouseleave", () => (tip.hidden = true));
}

function setUpFigure(figure) {
  const tabs = [...figure.querySelectorAll(".tabs button")];
  const drawings = [...figure.querySelectorAll(".drawing")];
  drawings.forEach(setUpHover);
  tabs.forEach((tab, chosen) => {
    tab.addEventListener("click", () => {
      tabs.forEach((each, i) => each.setAttribute("aria-pressed", i === chosen));
      drawings.forEach((each, i) => each.classList.toggle("current", i === chosen));
    });
  });
  for (const button of figure.querySelectorAll("[data-save-figure]")) {
    button.addEventListener("click", () => {
      const drawing = button.closest(".drawing") ?? figure.querySelector(".current");
      const svg = drawing.querySelector("svg").cloneNode(true);
      svg.querySelectorAll(".mark").forEach((each) => each.remove());
      const text = new XMLSerializer().serializeToString(svg);
      save(`${drawing.dataset.figure}.svg`, "image/svg+xml", text);
    });
  }
}

document.querySelectorAll("figure").forEach(setUpFigure);
