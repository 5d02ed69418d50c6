// Show the list or one patient's page, as the address says, and print either.
const root = document.documentElement;
const pages = document.querySelector("#pages");
const listTitle = document.title;
const idOf = (row) => row.querySelector("a").hash.slice(1);
let unpacked; // each packed page's markup, once any is needed
let listScroll = 0;

async function pageOf(id) {
  if (!document.getElementById(id) && pages.dataset.packed) {
    unpacked ??= unpack(pages.dataset.packed);
    const markup = (await unpacked)[id.replace("patient-", "") - 1];
    if (markup && !document.getElementById(id)) pages.insertAdjacentHTML("beforeend", markup);
  }
  return document.getElementById(id);
}

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// The patient before or after this one, as the list is now filtered and sorted.
function neighbour(page, step) {
  const ids = listedRows().map(idOf);
  return ids[ids.indexOf(page.id) + Number(step)];
}

async function showAddress() {
  const id = list ? location.hash.match(/^#(patient-\d+)$/)?.[1] : "patient-1";
  const page = id && (await pageOf(id));
  document.querySelector(".patient.open")?.classList.remove("open");
  root.classList.remove("print-listed");
  root.classList.toggle("one-patient", Boolean(page));
  document.title = page ? `${page.querySelector("h1").textContent}: scores` : listTitle;
  if (page) {
    page.classList.add("open");
    page.querySelector("h1").focus({ preventScroll: true });
    for (const button of page.querySelectorAll("[data-step]")) button.disabled = !neighbour(page, button.dataset.step);
  }
  scrollTo(0, page ? 0 : listScroll);
}

async function printListed() {
  for (const page of pages.children) page.classList.remove("listed");
  for (const id of listedRows().map(idOf)) {
    const page = await pageOf(id);
    page.classList.add("listed");
    pages.append(page);
  }
  root.classList.add("print-listed");
  print();
}

pages.addEventListener("click", ({ target }) => {
  if ("print" in target.dataset) print();
  if (target.dataset.step) location.hash = neighbour(target.closest(".patient"), target.dataset.step);
});
document.querySelector("#overview")?.addEventListener("click", () => (listScroll = scrollY));
document.querySelector("#print-listed")?.addEventListener("click", printListed);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));
addEventListener("afterprint", () => root.classList.remove("print-listed"));
addEventListener("hashchange", showAddress);
root.classList.add("scripted");
showAddress();
