// From disk, a browser shows a linked notebook instead of saving it. So the notebook comes as a script that calls this.
function saveNotebook(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  link.download = `${name}.ipynb`;
  link.click();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("a.btn-download-source-button[href$='.ipynb']");
  if (button) {
    event.preventDefault();
    document.head.append(Object.assign(document.createElement("script"), { src: `${button.href}.js` }));
  }
});

// A link to a claim opens its card.
for (const when of ["DOMContentLoaded", "hashchange"]) {
  addEventListener(when, () => document.getElementById(location.hash.slice(1))?.closest(".kt-claim")?.setAttribute("open", ""));
}

// A figure opens over the page, large enough to read its smallest labels, with the place that was tapped in view.
function enlarge(figure, across = 0, down = 0) {
  const dialog = document.createElement("dialog");
  dialog.className = "kt-enlarged";
  dialog.ariaLabel = figure.alt;
  dialog.innerHTML = `<form method="dialog"><span>Scroll to move around.</span><button>Close</button></form>
    <div tabindex="0" autofocus></div>`;
  const width = 1.5 * figure.naturalWidth;
  const height = 1.5 * figure.naturalHeight;
  const view = dialog.lastElementChild;
  view.append(Object.assign(new Image(width, height), { src: figure.src, alt: figure.alt }));
  view.firstChild.style.height = `${height}px`;
  view.firstChild.addEventListener("click", () => dialog.close());
  dialog.addEventListener("keydown", (key) => key.stopPropagation()); // Sphinx would swallow Escape
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  view.scrollTo(across * width - view.clientWidth / 2, down * height - view.clientHeight / 2);
}

function offerEnlarging(figure) {
  const button = Object.assign(document.createElement("button"), { className: "kt-enlarge", textContent: "Enlarge" });
  button.ariaLabel = `Enlarge: ${figure.alt}`;
  button.addEventListener("click", () => enlarge(figure));
  figure.addEventListener("click", (tap) => enlarge(figure, tap.offsetX / figure.width, tap.offsetY / figure.height));
  figure.after(button);
}

// An equation or a table that is wider than the page says so, and the keyboard can scroll it.
function markIfWide(box) {
  const wide = box.scrollWidth > box.clientWidth + 1;
  box.classList.toggle("kt-scrolls", wide);
  wide ? box.setAttribute("tabindex", 0) : box.removeAttribute("tabindex");
}

// The theme restores the sidebar's last position, which need not show the open chapter.
function showOpenChapter(sidebar) {
  const link = sidebar.querySelector("li.current > a")?.getBoundingClientRect();
  const top = Math.max(sidebar.getBoundingClientRect().top, 0);
  if (link && (link.top < top || link.bottom > innerHeight)) {
    sidebar.scrollBy({ top: link.top - innerHeight / 2, behavior: "instant" });
  }
}

addEventListener("DOMContentLoaded", () => document.querySelectorAll("article img").forEach(offerEnlarging));

addEventListener("load", async () => {
  const sidebars = document.querySelectorAll("#pst-primary-sidebar, #pst-primary-sidebar-modal, .bd-sidebar-primary");
  const opened = new ResizeObserver((all) => all.forEach(({ target }) => showOpenChapter(target)));
  sidebars.forEach((sidebar) => opened.observe(sidebar));

  await window.MathJax?.startup?.promise;
  const boxes = document.querySelectorAll("article :is(div.math, .kt-shown, .pst-scrollable-table-container)");
  const resized = new ResizeObserver(() => requestAnimationFrame(() => boxes.forEach(markIfWide)));
  boxes.forEach((box) => resized.observe(box));
});
