// Reads a capture's page as its reader would, and leaves what it finds in the title.
{
  const every = (selector) => [...document.querySelectorAll(selector)];
  const isOnScreen = (node) => {
    const { top, bottom } = node.getBoundingClientRect();
    return node.checkVisibility() && top >= 0 && bottom <= innerHeight;
  };
  const isCutOff = (link) => [...link.getClientRects()].some((box) => box.left < 0 || box.right > innerWidth);
  const hasColumnName = (cell) => {
    const header = cell.closest("table").tHead.rows[0].cells[cell.cellIndex];
    const label = getComputedStyle(cell, "::before").content;
    return cell.cellIndex === 0 || header.getBoundingClientRect().height > 1 || label.includes(header.textContent);
  };
  const background = (node) => getComputedStyle(node).backgroundColor;
  const orange = (row) => {
    const [red, , blue] = background(row).match(/[\d.]+/g).map(Number);
    return red - blue;
  };

  const copied = [];
  Object.defineProperty(navigator, "clipboard", { value: { writeText: async (text) => copied.push(text) } });

  const followLine = () => {
    const link = every("p a[href^='#line-']")[0];
    link?.click();
    const line = link && document.querySelector(link.hash);
    const plain = every(".source tr").find((row) => Number(row.style.getPropertyValue("--shade")) === 0);
    return {
      line_on_screen: line && isOnScreen(line) ? line.textContent : null,
      is_costly_line_more_orange: Boolean(line && plain) && orange(line) > orange(plain),
    };
  };

  const probe = async () => {
    const firstScreen = every("h1, main > p, main > .command").filter(isOnScreen);
    const found = { first_screen: firstScreen.map((part) => part.textContent).join(" "), ...followLine() };
    every("details").forEach((fold) => fold.open = true);
    every(".patch button").forEach((button) => button.click());
    const added = every(".patch .added")[0];
    const downloads = every("a[download]").map((link) => decodeURIComponent(link.href.replace(/^[^,]*,/, "")));
    document.title = JSON.stringify({
      ...found,
      text: document.body.innerText,
      headings: every("h2").map((heading) => heading.textContent),
      links: every("a:not([download])").map((link) => link.getAttribute("href")),
      overflow_px: Math.max(0, document.documentElement.scrollWidth - innerWidth),
      links_cut_off: every("a").filter(isCutOff).length,
      cells_without_a_name: every(".scroll tbody td").filter((cell) => !hasColumnName(cell)).length,
      copied,
      downloaded: downloads,
      has_coloured_patch: added !== undefined && background(added) !== background(added.parentElement),
    }).replace(/[<>&\s]/g, (sign) => "\\u" + sign.charCodeAt(0).toString(16).padStart(4, "0"));
  };
  onload = probe;
}
