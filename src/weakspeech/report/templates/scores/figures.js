// Save a figure as it is drawn for paper: on white, whatever the screen's colours.
function asPng(image) {
  const PRINT_PIXELS = 2580; // 600 dots an inch, at the figure's own width
  const canvas = document.createElement("canvas");
  canvas.width = PRINT_PIXELS;
  canvas.height = (PRINT_PIXELS * image.naturalHeight) / image.naturalWidth;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

for (const link of document.querySelectorAll("figure a[data-format]")) {
  link.addEventListener("click", () => {
    const image = link.closest("figure").querySelector("img");
    link.href = link.dataset.format === "png" ? asPng(image) : image.src;
  });
}
