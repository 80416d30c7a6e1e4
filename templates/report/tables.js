// Writing one point's figures, which report/page/explorer.py has formatted, into the page.
const FIRST_TERMS = 14;

function addCell(row, text, className = "") {
  const cell = row.appendChild(document.createElement(row.cells.length ? "td" : "th"));
  Object.assign(cell, { textContent: text, className });
  return cell;
}

function termRow(name, coefficient, importance, entered, bounds) {
  const row = document.createElement("tr");
  addCell(row, name, "text").scope = "row";
  addCell(row, coefficient);
  const cell = addCell(row, "", "importance");
  if (importance !== null) {
    cell.appendChild(document.createElement("span")).textContent = importance.toFixed(1);
    cell.appendChild(document.createElement("i")).style.width = `${0.045 * importance}em`;
  }
  addCell(row, entered);
  for (const text of bounds) addCell(row, text);
  return row;
}

function showCoefficients(point, inFull) {
  const bounds = (term) => point.bounds?.terms[term] ?? (point.bounds ? ["", "", ""] : []);
  const own = new Set(point.terms.map(([term]) => term));
  const resampled = Object.keys(point.bounds?.terms ?? {}).filter((term) => !own.has(Number(term)));
  const terms = [...point.terms, ...resampled.map((term) => [term, "0", null, ""])];
  const table = byId("coefficients");
  table.classList.toggle("bounded", Boolean(point.bounds));
  table.tBodies[0].replaceChildren(
    termRow("(constant)", point.constant, null, "", point.bounds?.constant ?? []),
    ...(inFull ? terms : terms.slice(0, FIRST_TERMS)).map(([term, ...figures]) =>
      termRow(contents.names[term], ...figures, bounds(term)),
    ),
  );
  const unlisted = point.size - point.terms.length;
  byId("all-terms").hidden = terms.length <= FIRST_TERMS;
  byId("all-terms").textContent = inFull ? "Show fewer" : `Show ${(terms.length - FIRST_TERMS).toLocaleString("en")} more`;
  byId("unlisted").textContent = unlisted ? `The show command below lists another ${unlisted.toLocaleString("en")}.` : "";
}

function showFigures(point) {
  byId("title").textContent = point.title[0].toUpperCase() + point.title.slice(1);
  byId("size").textContent = point.size.toLocaleString("en");
  byId("parameters").textContent = point.parameters && `Parameters: ${point.parameters}.`;
  byId("fingerprint").textContent = point.fingerprint ? `Fingerprint ${point.fingerprint}.` : "";
  all("[data-headline]").forEach((element) => (element.textContent = point.headline[element.dataset.headline]));
  all("#metrics td").forEach((cell, place) => (cell.textContent = point.metrics[place]));
}

function showCommands(point) {
  for (const [name, [before, after]] of Object.entries(contents.commands)) {
    const words = [before, point.words, after, name === "translate" && byId("language").value];
    const element = byId(`command-${name}`);
    // An element for each word, so that a line never breaks inside --point.
    const pieces = words.filter(Boolean).join(" ").split(/(?<= )/);
    element?.replaceChildren(...pieces.map((textContent) => Object.assign(document.createElement("span"), { textContent })));
  }
}

async function copy(button) {
  const command = byId(button.dataset.copy);
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // the viewer allows no copying, but the keyboard can
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}
