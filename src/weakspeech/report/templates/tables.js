// Mark up every table for page.css, so that no template has to repeat a column's name in each of its cells.
for (const table of document.querySelectorAll("table")) {
  const MOST_COLUMNS = 3; // that fit on a phone
  const LONG_WORD = /\S{16}/; // such as a path or an id, which may break anywhere
  const PROSE_LENGTH = 28;
  const headers = [...(table.tHead?.rows[0].cells ?? [])];
  const columns = headers.flatMap((header) => Array(header.colSpan).fill(header.textContent.trim()));
  table.classList.toggle("wide", columns.length > MOST_COLUMNS);
  for (const row of table.rows) {
    let column = 0;
    for (const cell of row.cells) {
      if (columns[column] && column > 0) cell.dataset.column = columns[column];
      if (LONG_WORD.test(cell.textContent)) cell.classList.add("long");
      if (cell.textContent.trim().length > PROSE_LENGTH) cell.classList.add("prose");
      column += cell.colSpan;
    }
  }
}
