// Search, filter and sort the list of patients.
const list = document.querySelector("#patients tbody");
const rows = list ? [...list.rows] : [];
const listedRows = () => [...list.rows].filter((row) => !row.hidden);

function filterRows() {
  const plain = (text) => text.normalize("NFKD").replace(/\p{Mark}/gu, "").toLowerCase();
  const words = plain(document.querySelector("#search").value).split(/\s+/);
  const result = document.querySelector("#filter")?.value;
  for (const row of rows) {
    // Figures are not searched: "12" should find patient 12, and not a score of 12 or week 12.
    const text = plain([...row.querySelectorAll("a, .group, .verdict")].map((part) => part.textContent).join(" "));
    const hasResult = !result || row.dataset.results.split(" ").includes(result);
    row.hidden = !(hasResult && words.every((word) => text.includes(word)));
  }
  const listed = listedRows().length;
  document.querySelector("#listed").value = `${listed} of ${rows.length} listed`;
  document.querySelector("#print-listed").disabled = !listed;
}

function sortRows(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (row, other) => {
    const [a, b] = [row, other].map((each) => each.cells[header.cellIndex]);
    if (!("sort" in a.dataset)) return sign * collator.compare(a.textContent, b.textContent);
    const blanksLast = (a.dataset.sort === "") - (b.dataset.sort === "");
    return blanksLast || sign * (a.dataset.sort - b.dataset.sort);
  };
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  list.append(...[...list.rows].sort(compare));
}

if (list) {
  for (const control of document.querySelectorAll("#search, #filter")) control.addEventListener("input", filterRows);
  for (const header of document.querySelectorAll("#patients thead th")) {
    header.addEventListener("click", () => sortRows(header));
  }
  filterRows();
}
