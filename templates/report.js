// @ts-check
"use strict";

/** @type {(selector: string, within?: ParentNode) => (HTMLElement | SVGElement)[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

// Choosing devices. The choice is kept with this page's entry in the history, which Back and reload both restore.

/** @type {Set<string | undefined>} */
const unticked = new Set(history.state?.unticked ?? []);

function rememberChoice() {
  history.replaceState({ unticked: [...unticked] }, "");
}

function showChosenDevices() {
  for (const row of all("tr[data-row]")) row.classList.toggle("unticked", unticked.has(row.dataset.row));
  for (const part of all("[data-device]")) part.toggleAttribute("hidden", unticked.has(part.dataset.device));
  for (const table of all(".bars table")) {
    const ratios = all("tr:not([hidden])", table).map((row) => Number(row.dataset.ratio));
    // Ratios near 1 should look small.
    table.style.setProperty("--most", String(Math.max(2, ...ratios)));
  }
  let isFirst = true;
  for (const part of all("h2, .answer:not([hidden])")) {
    if (part.matches(".answer")) part.toggleAttribute("open", isFirst);
    isFirst = part.matches("h2");
  }
}

const rows = all("tr[data-row]");
if (rows.length > 1) {
  for (const row of rows) {
    const box = document.createElement("input");
    box.type = "checkbox";
    box.checked = !unticked.has(row.dataset.row);
    box.addEventListener("change", () => {
      if (box.checked) unticked.delete(row.dataset.row);
      else unticked.add(row.dataset.row);
      rememberChoice();
      showChosenDevices();
    });
    row.querySelector("label")?.prepend(box);
  }
  if (unticked.size > 0) showChosenDevices();
  // A link within the page makes a new entry, and Back returns to one that has an older choice.
  addEventListener("hashchange", rememberChoice);
}

// The figures of a chart. A browser shows an SVG title only after a wait, and never to a finger or a keyboard.

const tip = document.createElement("div");
tip.className = "tip";
tip.hidden = true;
// A screen reader gets the same words from the area that has the focus.
tip.ariaHidden = "true";
document.body.append(tip);

/** @type {Record<string, number>} */
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

for (const chart of all("figure svg")) {
  const areas = all("rect:has(> title)", chart);
  for (const area of areas) {
    area.role = "img";
    area.ariaLabel = area.textContent;
    area.replaceChildren();
    // Tab stops once in each chart, and the arrow keys move within it.
    area.tabIndex = area === areas[0] ? 0 : -1;
  }
  for (const label of all("text", chart)) label.ariaHidden = "true";
  chart.addEventListener("keydown", (event) => {
    const step = event instanceof KeyboardEvent ? STEPS[event.key] : undefined;
    if (step === undefined) return;
    event.preventDefault();
    areas[areas.findIndex((area) => area === event.target) + step]?.focus();
  });
}

/** @type {(area: EventTarget | null, x: number, above: number, below: number) => void} */
function showFigures(area, x, above, below) {
  tip.textContent = area instanceof SVGRectElement ? area.ariaLabel : "";
  tip.hidden = !tip.textContent;
  const { clientWidth, clientHeight } = document.documentElement;
  const top = below + tip.offsetHeight < clientHeight ? below : above - tip.offsetHeight;
  tip.style.left = `${Math.max(4, Math.min(x, clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${Math.max(4, Math.min(top, clientHeight - tip.offsetHeight - 4))}px`;
}

/** @param {PointerEvent} event */
function showPointedAt(event) {
  showFigures(event.target, event.clientX + 12, event.clientY - 8, event.clientY + 16);
}

function showFocused() {
  const area = document.activeElement ?? document.body;
  const { left, top, bottom } = area.getBoundingClientRect();
  const isInView = bottom > 0 && top < innerHeight;
  showFigures(isInView ? area : null, left, top - 4, bottom + 4);
}

document.addEventListener("pointermove", showPointedAt);
document.addEventListener("pointerdown", showPointedAt);
document.addEventListener("focusin", showFocused);
document.addEventListener("scroll", showFocused);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") tip.hidden = true;
});
