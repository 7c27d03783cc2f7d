// @ts-check
"use strict";

/** @type {(selector: string) => (HTMLElement | SVGElement)[]} */
const all = (selector) => Array.from(document.querySelectorAll(selector));

/** Shows only the devices that are ticked, and opens the first of them under each question. */
function showChosenDevices() {
  const rows = all("tr[data-row]");
  const chosen = new Set(rows.filter((row) => row.querySelector(":checked")).map((row) => row.dataset.row));
  for (const row of rows) row.classList.toggle("faded", !chosen.has(row.dataset.row));
  for (const bar of all("[data-fades]")) bar.classList.toggle("faded", !chosen.has(bar.dataset.fades));
  for (const part of all("[data-device]")) part.toggleAttribute("hidden", !chosen.has(part.dataset.device));
  let isFirst = true;
  for (const part of all("h2, .answer:not([hidden])")) {
    if (part.matches(".answer")) part.toggleAttribute("open", isFirst);
    isFirst = part.matches("h2");
  }
}

const labels = all("tr[data-row] label");
for (const label of labels.length > 1 ? labels : []) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true });
  box.addEventListener("change", showChosenDevices);
  label.prepend(box);
}

// A browser shows an SVG title only after a wait, and never on a touch screen.
const tip = Object.assign(document.createElement("output"), { hidden: true });
document.body.append(tip);
/** @type {Map<EventTarget | null, string>} */
const figures = new Map();
for (const title of all("rect > title")) {
  figures.set(title.parentNode, title.textContent ?? "");
  title.remove();
}

/** @param {PointerEvent} event */
function showFigures(event) {
  tip.textContent = figures.get(event.target) ?? "";
  tip.hidden = !tip.textContent;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(4, Math.min(event.pageX + 12, room))}px`;
  tip.style.top = `${event.pageY + 16}px`;
}
document.addEventListener("pointermove", showFigures);
document.addEventListener("pointerdown", showFigures);
