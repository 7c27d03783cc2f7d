// Uses the page as a reader would, and leaves what it finds in the title.
{
  const every = (selector) => [...document.querySelectorAll(selector)];
  const isLight = (colour) => colour.match(/\d+/g).slice(0, 3).every((part) => part > 150);
  const isClipped = (label) => {
    const [inner, outer] = [label, label.ownerSVGElement].map((node) => node.getBoundingClientRect());
    return inner.left < outer.left - 1 || inner.right > outer.right + 1;
  };
  const found = {
    open_charts: every("svg").filter((chart) => chart.checkVisibility()).length,
    overview_bottom: every(".overview")[0].getBoundingClientRect().bottom,
  };
  const link = every(".overview tbody td a").at(-1);
  link.click();
  onload = () => setTimeout(() => {
    found.reached = document.querySelector(link.hash).checkVisibility();
    every("details").forEach((fold) => fold.open = true);
    every("svg rect[fill-opacity='0']")[0].dispatchEvent(new PointerEvent("pointerdown", { bubbles: true }));
    const labels = every("svg text");
    const scales = every("svg").map((chart) => chart.getBoundingClientRect().width / chart.viewBox.baseVal.width);
    Object.assign(found, {
      width: innerWidth,
      overflow: document.documentElement.scrollWidth - innerWidth,
      requests: performance.getEntriesByType("resource").length,
      scripts: document.scripts.length - 1,
      charts: scales.length,
      smallest_label_px: 12 * Math.min(...scales),
      clipped: labels.filter(isClipped).length,
      tip: every("output:not([hidden])")[0]?.textContent,
      light: [
        getComputedStyle(document.body).backgroundColor,
        getComputedStyle(every("svg rect")[0]).fill,
        getComputedStyle(labels[0]).fill,
      ].map(isLight),
    });
    every(".overview input")[0]?.click();
    found.answers_left = every(".answer").filter((answer) => answer.checkVisibility()).length;
    document.title = JSON.stringify(found);
  }, 100);
}
