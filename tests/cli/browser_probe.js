// Uses the page as a reader would, reloads it, and leaves what it finds in the title.
{
  const every = (selector) => [...document.querySelectorAll(selector)];
  const visible = (selector) => every(selector).filter((node) => node.checkVisibility());
  const isLight = (colour) => colour.match(/\d+/g).slice(0, 3).every((part) => part > 150);
  const isClipped = (label) => {
    const inner = label.getBoundingClientRect();
    const outer = label.ownerSVGElement.getBoundingClientRect();
    return inner.left < outer.left - 1 || inner.right > outer.right + 1;
  };
  const isUnderlined = (node) => getComputedStyle(node).textDecorationLine === "underline";
  const openFolds = () => every("details").forEach((fold) => fold.open = true);
  const tip = () => every(".tip:not([hidden])")[0];
  const pointAt = (area, clientX, clientY) =>
    area.dispatchEvent(new PointerEvent("pointerdown", { bubbles: true, clientX, clientY }));

  const readCharts = () => {
    const labels = every("svg text");
    const scales = every("svg").map((chart) => chart.getBoundingClientRect().width / chart.viewBox.baseVal.width);
    return {
      charts: scales.length,
      smallest_label_px: 12 * Math.min(...scales),
      clipped: labels.filter(isClipped).length,
      charts_out_of_reach: every("svg").filter((chart) => !chart.querySelector("[tabindex='0'][aria-label]")).length,
      light: [
        getComputedStyle(document.body).backgroundColor,
        getComputedStyle(every("svg rect")[0]).fill,
        getComputedStyle(labels[0]).fill,
      ].map(isLight),
    };
  };

  const readFigures = () => {
    const area = every("svg rect[fill-opacity='0']")[0];
    const isOffScreen = ([x, y]) => {
      pointAt(area, x, y);
      const box = tip()?.getBoundingClientRect();
      return box && (box.left < 0 || box.top < 0 || box.right > innerWidth || box.bottom > innerHeight);
    };
    const found = { tips_off_screen: [[0, 0], [innerWidth, innerHeight]].filter(isOffScreen).length };
    found.tip = tip()?.textContent;
    area.focus();
    area.dispatchEvent(new KeyboardEvent("keydown", { bubbles: true, key: "ArrowRight" }));
    // A frame that has no focus of its own gets no such event from the browser.
    document.activeElement.dispatchEvent(new FocusEvent("focusin", { bubbles: true }));
    return { ...found, next_figure: document.activeElement.ariaLabel, tip_by_keyboard: tip()?.textContent };
  };

  const useKeys = () => {
    const cells = every("svg")[0].querySelectorAll("rect[aria-label]");
    const press = (key, altKey = false) =>
      document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { bubbles: true, cancelable: true, key, altKey }));
    const focus = (area) => {
      area.focus();
      area.dispatchEvent(new FocusEvent("focusin", { bubbles: true }));
    };
    focus(cells[1]);
    const found = { back_reaches_browser: press("ArrowLeft", true) && document.activeElement === cells[1] };
    press("ArrowDown");
    const [from, to] = [cells[1], document.activeElement].map((cell) => cell.getBoundingClientRect());
    found.down_moves_down = to.left === from.left && to.top > from.top;
    focus(document.activeElement);
    const wasShown = tip() !== undefined;
    press("Escape");
    document.dispatchEvent(new Event("scroll"));
    return { ...found, tip_stays_dismissed: wasShown && tip() === undefined };
  };

  // Whether nothing covers a part of the page, and it is all on the screen.
  const isSeen = (part) => {
    const { left, top, bottom } = part.getBoundingClientRect();
    const isOnTop = (y) => part.contains(document.elementFromPoint(left + 20, y));
    return top > -1 && bottom < innerHeight && isOnTop(top + 2) && isOnTop(bottom - 2);
  };

  const untickFirst = () => {
    const bars = every(".bars tr:last-child i");
    const widths = bars.map((bar) => bar.getBoundingClientRect().width);
    const box = every(".overview input")[0];
    const name = box?.nextSibling.textContent.trim();
    box?.click();
    openFolds();
    const rest = visible("main > :not(.overview)").map((part) => part.innerText).join();
    return {
      answers_left: visible(".answer").length,
      bar_growth: Math.max(...bars.map((bar, at) => bar.getBoundingClientRect().width / widths[at])),
      dead_links: visible("a").filter((link) => !document.querySelector(link.hash).checkVisibility()).length,
      unticked_names: box ? rest.split(name).length - 1 : 0,
    };
  };

  if (window.name) {
    document.title = JSON.stringify({
      ...JSON.parse(window.name),
      answers_after_reload: visible(".answer").length,
      open_after_reload: every(".answer[open]").length,
    });
  } else {
    const found = {
      has_script: every(".tip").length > 0,
      open_charts: visible("svg").length,
      overview_bottom: every(".overview")[0].getBoundingClientRect().bottom,
      plain_links: every("a").filter((link) => ![link, ...link.children].some(isUnderlined)).length,
    };
    const link = every(".overview tbody td a").at(-1);
    link.click();
    onload = () => setTimeout(() => {
      found.reached = document.querySelector(link.hash).checkVisibility();
      const answer = document.querySelector(link.hash).closest(".answer");
      found.question_seen = isSeen(answer.closest("section").querySelector("h2"));
      found.device_seen = isSeen(answer.querySelector("summary"));
      openFolds();
      Object.assign(found, readCharts(), readFigures(), found.has_script ? useKeys() : {}, {
        width: innerWidth,
        overflow: document.documentElement.scrollWidth - innerWidth,
        requests: performance.getEntriesByType("resource").length,
        scripts: document.scripts.length - 1,
      });
      window.name = JSON.stringify({ ...found, ...untickFirst() });
      setTimeout(() => location.reload(), 100);
    }, 100);
  }
}
