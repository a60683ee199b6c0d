// A figure opens whole when it is tapped, or chosen with the keyboard. On a small screen it can then be zoomed.
function enlarge(image) {
  const dialog = Object.assign(document.createElement("dialog"), { className: "enlarged" });
  dialog.innerHTML = `<form method="dialog"><button>Close</button>
    <button type="button" class="zoom">Zoom in</button></form><div></div>`;
  const zoom = dialog.querySelector(".zoom");
  const frame = dialog.querySelector("div");
  frame.append(Object.assign(new Image(), { src: image.src, alt: image.alt }));
  frame.addEventListener("click", () => dialog.close());
  zoom.addEventListener("click", () => {
    zoom.textContent = dialog.classList.toggle("zoomed") ? "Zoom out" : "Zoom in";
  });
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

function makeFiguresEnlarge() {
  for (const image of document.querySelectorAll("article img:not(summary img)")) {
    image.classList.add("enlarges");
    image.tabIndex = 0;
    image.addEventListener("click", () => enlarge(image));
    image.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or the same keystroke would press Close
      enlarge(image);
    });
  }
}

// Phones hide their scroll bars, so a table, an equation or code that is too wide says so.
function markWhatScrolls() {
  const boxes = ".output.text_html, .pst-scrollable-table-container, div.math, div.highlight pre";
  for (const box of document.querySelectorAll(boxes)) {
    const hint = Object.assign(document.createElement("p"), { className: "scroll-hint", hidden: true });
    hint.textContent = "Scroll sideways for more →";
    (box.closest("div.highlight") ?? box).before(hint);
    new ResizeObserver(() => (hint.hidden = box.scrollWidth <= box.clientWidth + 2)).observe(box);
  }
}

// A number or a name stays on one line, and a sentence gets a column that is wide enough to read.
function sizeTableCells() {
  for (const cell of document.querySelectorAll("article tbody :is(th, td)")) {
    const text = cell.textContent.trim();
    const isShort = text.length <= 12 || /^[-\d.]+ \([-\d.]+ to [-\d.]+\)$/.test(text);
    cell.classList.add(isShort ? "short-cell" : "long-cell");
    cell.classList.toggle("sentences", text.length > 60);
  }
}

// The book's spelling is British, and a search in American spelling should find it too.
function inBritish(text) {
  return text
    .toLowerCase()
    .replace(/\b([a-z]{2,}[a-rt-z])iz(e[drs]?|ing|ations?)\b/g, "$1is$2")
    .replace(/\b(col|fav|behavi|neighb)or/g, "$1our")
    .replace(/\blicense(s?)\b/g, "licence$1");
}

// Sphinx ranks a page that mentions a word level with the page about it, and then sorts them by name.
function rankSearchResults() {
  if (typeof Search === "undefined") return;
  const parse = Search._parseQuery;
  const stemmer = new Stemmer();
  const stems = (text) => splitQuery(inBritish(text)).map((word) => stemmer.stemWord(word));
  let wanted = [];
  Search._parseQuery = (query) => {
    wanted = stems(query);
    return parse(inBritish(query));
  };
  const isAbout = (heading) => wanted.every((stem) => stems(heading).includes(stem));
  Scorer.score = ([page, , , , score]) => {
    const { docnames, titles, alltitles } = Search._index;
    const number = docnames.indexOf(page);
    const headings = Object.keys(alltitles).filter((text) => alltitles[text].some(([each]) => each === number));
    return score + 100 * isAbout(titles[number]) + 10 * headings.filter(isAbout).length + page.includes("manual/");
  };
}

addEventListener("load", markWhatScrolls);
document.addEventListener("DOMContentLoaded", () => {
  makeFiguresEnlarge();
  sizeTableCells();
  rankSearchResults();
});

// On a phone the contents open over the page, and the theme leaves them there when a section is chosen.
document.addEventListener("click", (event) => {
  event.target.closest("nav.page-toc a")?.closest("dialog[open]")?.close();
});
