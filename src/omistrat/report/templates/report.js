"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
document.documentElement.classList.add("live");

/** An element. Its children are nodes or text, so users' text never becomes markup. */
function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "g", "rect", "line", "circle", "text", "path"].includes(tag);
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

function cardLink(kind, name, text = name) {
  return make("a", { href: `#${kind}=${encodeURIComponent(name)}` }, text);
}

function save(name, type, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10000);
}

function markCurrentSection() {
  const links = [...document.querySelectorAll("nav .contents a")];
  const passed = links.filter((link) => document.querySelector(link.hash).getBoundingClientRect().top < innerHeight / 3);
  links.forEach((link) => link.classList.toggle("current", link === passed.at(-1)));
  document.getElementById("tip").hidden = true;
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(document.getElementById(button.dataset.copy));
    // The newer clipboard interface needs a permission that a local file may not get.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
}
addEventListener("scroll", markCurrentSection, { passive: true });
markCurrentSection();
