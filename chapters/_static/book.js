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
