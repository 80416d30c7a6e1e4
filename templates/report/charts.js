// Drawing the figures that report/figures defines. Nothing here says how one looks.
"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// See report/page/packing.py. A part refers only to earlier ones.
const contents = (() => {
  const parts = JSON.parse(byId("contents").textContent);
  const joined = (value) => {
    if (value === null || typeof value !== "object") return value;
    if ("$" in value) return parts[value.$];
    if (Array.isArray(value) && typeof value[0] !== "object") return value;
    for (const key of Object.keys(value)) value[key] = joined(value[key]);
    return value;
  };
  parts.forEach((part, place) => (parts[place] = joined(part)));
  return parts.at(-1);
})();

const isTouched = matchMedia("(pointer: coarse)").matches;
const config = {
  displaylogo: false,
  showTips: false,
  doubleClick: false, // plotly would go back to the ranges of the chart's first figure
  doubleClickDelay: 300, // any longer, and quick clicks on two points would undo a zoom
  modeBarButtons: [["toImage"]],
  displayModeBar: !isTouched && "hover",
};
const drawn = new Map(); // from a chart's element to the figure in it

function sizeOf(element) {
  return { width: element.clientWidth, height: element.clientHeight };
}

function draw(element, figure) {
  if (!element.clientWidth || drawn.get(element) === figure) return;
  const isFirst = !drawn.has(element);
  drawn.set(element, figure);
  // plotly writes into what it is given, and figures share their parts.
  const layout = JSON.parse(JSON.stringify({ ...figure.layout, ...sizeOf(element) }));
  for (const kind of ["shapes", "annotations"]) layout[kind] = layout[kind]?.filter(({ name }) => name !== "Selected");
  if (isTouched) layout.dragmode = false; // so that a finger scrolls the page
  if (element.closest(".small")) layout.showlegend = false; // these share one key
  Plotly.react(element, figure.data.map((trace) => ({ ...trace })), layout, config);
  if (isFirst) element.on("plotly_doubleclick", () => setTimeout(zoomOut, 0, element));
}

function zoomOut(element) {
  const figure = drawn.get(element);
  drawn.set(element, null);
  draw(element, figure);
}

// plotly redraws a whole chart to move one shape, so the selected point's mark is a cursor that lies over it.
function placeCursor(element, x, y) {
  const cursor = element.nextElementSibling;
  const area = element.querySelector(".nsewdrag")?.getBoundingClientRect();
  cursor.hidden = !area || !drawn.get(element).layout.shapes;
  if (cursor.hidden) return;
  const share = ({ range: [low, high], type }, value) => ((type === "log" ? Math.log10(value) : value) - low) / (high - low);
  const [across, up] = [share(element.layout.xaxis, x), y === null ? -1 : share(element.layout.yaxis, y)];
  const frame = element.getBoundingClientRect();
  cursor.hidden = across < 0 || across > 1;
  cursor.style.left = `${area.left - frame.left + across * area.width}px`;
  cursor.style.top = `${area.top - frame.top}px`;
  cursor.style.height = `${area.height}px`;
  const ring = cursor.querySelector("i");
  ring.hidden = up < 0 || up > 1;
  ring.style.bottom = `${100 * up}%`;
}

function fit(element) {
  const size = sizeOf(element);
  if (drawn.has(element) && size.width && size.width !== element.layout.width) Plotly.relayout(element, size);
}

// The checks' figures are drawn as they come near the screen, so that the page opens quickly.
const fixedCharts = new Map(all(".chart.fixed").map((element, place) => [element, contents.panels[place]]));
const approach = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      approach.unobserve(target);
      setTimeout(() => draw(target, fixedCharts.get(target)));
    }
  },
  { rootMargin: "300px" },
);
const resizing = new ResizeObserver((entries) => entries.forEach((entry) => fit(entry.target)));
fixedCharts.forEach((_, element) => approach.observe(element));
all(".chart").forEach((element) => resizing.observe(element));

// Charts do not reflow, so the page takes the paper's width just before it is printed.
function layOutForPaper(onPaper) {
  document.body.classList.toggle("printing", onPaper);
  if (onPaper) fixedCharts.forEach((figure, element) => drawn.has(element) || draw(element, figure));
  all(".chart").forEach(fit);
}
