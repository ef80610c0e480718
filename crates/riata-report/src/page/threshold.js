{
  const panel = document.getElementById("threshold");
  const slider = document.getElementById("slider");
  const stops = JSON.parse(panel.dataset.stops);
  const show = () => {
    const cells = stops[slider.value];
    slider.setAttribute("aria-valuetext", cells[0]);
    panel.querySelectorAll("[data-cell]").forEach((cell) => (cell.textContent = cells[cell.dataset.cell]));
  };
  slider.addEventListener("input", show);
  slider.hidden = false;
  show();
}
