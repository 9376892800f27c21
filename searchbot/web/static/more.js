// "More results" in place. It fetches the very page that the new address names, so a reload shows the same.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[rel=next]");
  if (!link?.dataset.longer || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  try {
    const response = await fetch(link.dataset.longer);
    const longer = new DOMParser().parseFromString(await response.text(), "text/html");
    const shown = document.getElementById("hits").children.length;
    for (const part of ["#hits", "#paging", ".summary", ".language"]) {
      document.querySelector(part).replaceWith(longer.querySelector(part) ?? missing(part));
    }
    history.replaceState(null, "", link.dataset.longer);
    document.getElementById("hits").children[shown]?.querySelector("a").focus({ preventScroll: true });
  } catch {
    location.assign(link.href); // the next page says what went wrong
  }
});

function missing(part) {
  throw new Error(`The page has no ${part}`);
}
