// @ts-check
"use strict";

/** @type {(selector: string, within?: ParentNode) => (HTMLElement | SVGElement)[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

// The chosen devices and the open folds are kept with this page's entry in the history, which Back and reload restore.

/** @type {Set<string | undefined>} */
const unticked = new Set(history.state?.unticked ?? []);
const folds = all("details");

function rememberChoice() {
  const open = folds.map((fold) => fold.hasAttribute("open"));
  history.replaceState({ unticked: [...unticked], open }, "");
}

if (history.state?.open?.length === folds.length) {
  folds.forEach((fold, at) => fold.toggleAttribute("open", history.state.open[at]));
}
// Browsers limit how often the history changes, so folds that change together are remembered together.
let remembering = 0;
document.addEventListener("toggle", () => {
  clearTimeout(remembering);
  remembering = setTimeout(rememberChoice);
}, true);
// A link within the page makes a new entry, and Back returns to one that has an older choice.
addEventListener("hashchange", rememberChoice);

// A link to an answer lands with its question and its device in view, however many lines those take.
function leaveRoomAboveAnswers() {
  const answers = all(".answer > div").map((answer) => {
    const above = [answer.closest("section")?.querySelector("h2"), answer.previousElementSibling];
    return { answer, height: above.reduce((sum, part) => sum + (part?.getBoundingClientRect().height ?? 0), 0) };
  });
  for (const { answer, height } of answers) answer.style.scrollMarginTop = `${Math.ceil(height)}px`;
}

addEventListener("resize", leaveRoomAboveAnswers);

function showChosenDevices() {
  for (const row of all("tr[data-row]")) row.classList.toggle("unticked", unticked.has(row.dataset.row));
  for (const part of all("[data-device]")) part.toggleAttribute("hidden", unticked.has(part.dataset.device));
  for (const table of all(".bars table")) {
    const ratios = all("tr:not([hidden])", table).map((row) => Number(row.dataset.ratio));
    // Ratios near 1 should look small.
    table.style.setProperty("--most", String(Math.max(2, ...ratios)));
  }
  for (const section of all("section")) {
    const answers = all(".answer:not([hidden])", section);
    if (!answers.some((answer) => answer.hasAttribute("open"))) answers[0]?.toggleAttribute("open", true);
  }
  leaveRoomAboveAnswers();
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
}
if (unticked.size > 0) showChosenDevices();
else leaveRoomAboveAnswers();

// The figures of a chart. A browser shows an SVG title only after a wait, and never to a finger or a keyboard.

const tip = document.createElement("div");
tip.className = "tip";
tip.hidden = true;
// A screen reader gets the same words from the area that has the focus.
tip.ariaHidden = "true";
document.body.append(tip);

/**
 * The area that an arrow key leads to. Left and Right go through all of them, and Up and Down to the nearest in that
 * direction.
 * @type {(areas: (HTMLElement | SVGElement)[], from: number, key: string) => HTMLElement | SVGElement | undefined}
 */
function areaTowards(areas, from, key) {
  if (key === "ArrowLeft" || key === "ArrowRight") return areas[from + (key === "ArrowLeft" ? -1 : 1)];
  if (key !== "ArrowUp" && key !== "ArrowDown") return undefined;
  const start = areas[from].getBoundingClientRect();
  const candidates = areas.map((area) => {
    const box = area.getBoundingClientRect();
    const gap = key === "ArrowDown" ? box.top - start.bottom : start.top - box.bottom;
    return { area, gap, aside: Math.abs(box.left + box.right - start.left - start.right) };
  });
  return candidates.filter(({ gap }) => gap > -1).sort((a, b) => a.gap + a.aside - b.gap - b.aside)[0]?.area;
}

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
    // The browser has its own uses for an arrow with another key, such as Back.
    if (!(event instanceof KeyboardEvent) || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const next = areaTowards(areas, areas.findIndex((area) => area === event.target), event.key);
    if (next === undefined) return;
    event.preventDefault();
    next.focus();
  });
}

/** @type {EventTarget | null} The area whose figures were last asked for. */
let asked = null;
/** Escape hides the figures until the reader asks for those of another area. */
let isDismissed = false;
/** Figures that the keyboard asked for move with their area when the page scrolls. */
let followsFocus = false;

/** @type {(area: EventTarget | null, x: number, above: number, below: number) => void} */
function showFigures(area, x, above, below) {
  isDismissed &&= area === asked;
  asked = area;
  tip.textContent = area instanceof SVGRectElement ? area.ariaLabel : "";
  tip.hidden = isDismissed || !tip.textContent;
  const { clientWidth, clientHeight } = document.documentElement;
  const top = below + tip.offsetHeight < clientHeight ? below : above - tip.offsetHeight;
  tip.style.left = `${Math.max(4, Math.min(x, clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${Math.max(4, Math.min(top, clientHeight - tip.offsetHeight - 4))}px`;
}

/** @param {PointerEvent} event */
function showPointedAt(event) {
  followsFocus = false;
  showFigures(event.target, event.clientX + 12, event.clientY - 8, event.clientY + 16);
}

function showFocused() {
  const area = document.activeElement ?? document.body;
  const { left, top, bottom } = area.getBoundingClientRect();
  followsFocus = true;
  showFigures(area, left, top - 4, bottom + 4);
  tip.hidden ||= bottom <= 0 || top >= innerHeight;
}

document.addEventListener("pointermove", showPointedAt);
document.addEventListener("pointerdown", showPointedAt);
document.addEventListener("focusin", showFocused);
document.addEventListener("scroll", () => {
  if (followsFocus) showFocused();
  else tip.hidden = true;
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  isDismissed = true;
  tip.hidden = true;
});

// A patch is copied from its download, which has its own line ends.

/** @type {(href: string) => string} */
function downloaded(href) {
  const pieces = href.slice(href.indexOf(",") + 1).match(/%..|./g) ?? [];
  const bytes = pieces.map((piece) => (piece.length > 1 ? parseInt(piece.slice(1), 16) : piece.charCodeAt(0)));
  return new TextDecoder().decode(new Uint8Array(bytes));
}

for (const part of all(".copyable")) {
  const button = document.createElement("button");
  button.textContent = "Copy";
  button.addEventListener("click", async () => {
    const href = part.querySelector("a[download]")?.getAttribute("href");
    const text = href ? downloaded(href) : (part.querySelector("code")?.textContent ?? "");
    button.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Not allowed");
  });
  part.append(button);
}
