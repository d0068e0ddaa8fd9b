// Hovering lights everything that comes from the same IR instruction or line of source, and scrolls the panes to it.
const LINKED = "[data-ir], [data-line], [data-at], [data-live]";
const sections = [...document.querySelectorAll("section")];
const indexes = new Map();
let marked = [];
let hovered = null;

function lookUp(section, key, value) {
  if (!indexes.has(section)) {
    const index = new Map();
    for (const element of section.querySelectorAll(LINKED)) {
      for (const each of ["ir", "paired", "line", "at"].filter((name) => name in element.dataset)) {
        const name = `${each} ${element.dataset[each]}`;
        (index.get(name) ?? index.set(name, []).get(name)).push(element);
      }
    }
    indexes.set(section, index);
  }
  return indexes.get(section).get(`${key} ${value}`) ?? [];
}

function mark(elements, name) {
  for (const element of elements) element.classList.add(name);
  marked = marked.concat(elements);
}

// The first of `elements` in each pane but the one under the pointer.
function reveal(elements, origin) {
  const done = new Set([origin.closest(".code"), null]);
  for (const element of elements) {
    const pane = element.closest(".code");
    if (done.has(pane)) continue;
    done.add(pane);
    const top = element.getBoundingClientRect().top - pane.getBoundingClientRect().top;
    if (top < 0 || top > pane.clientHeight - 24) pane.scrollTop += top - pane.clientHeight / 3;
  }
}

function light(origin) {
  for (const element of marked) element.classList.remove("lit", "awaited");
  marked = [];
  const section = origin.closest("section");
  const { ir, paired, line, at, awaits, live } = origin.dataset;
  // The two listings of a comparison count offsets apart.
  const atOffset = (offset) =>
    lookUp(section, "at", offset).filter((each) => !each.closest(".other") === !origin.closest(".other"));
  const inIr = (elements) => elements.filter((each) => each.closest(".pane.ir"));
  const idsOnLine = () => inIr(lookUp(section, "line", line)).map((each) => each.dataset.ir);
  const ids = origin.closest(".source") ? idsOnLine() : [ir, paired];
  const sameIr = ids.flatMap((id) => [...lookUp(section, "ir", id), ...lookUp(section, "paired", id)]);
  const lines = [...new Set(inIr(sameIr).map((each) => each.dataset.line))];
  const sameLine = lines.flatMap((each) => lookUp(section, "line", each)).filter((each) => each.closest(".source"));
  const related = [origin, ...atOffset(at), ...sameIr, ...sameLine];
  mark(related, "lit");
  mark((awaits ?? "").split(" ").flatMap(atOffset), "awaited");
  reveal(related, origin);
  if (live) origin.closest("figure").querySelector("output").value = `· here ${live}`;
}

document.addEventListener("mouseover", (event) => {
  const origin = event.target.closest(LINKED);
  if (origin && origin !== hovered) light((hovered = origin));
});
document.addEventListener("click", (event) => {
  const origin = event.target.closest("tr[data-ir], tr[data-at], rect");
  origin?.closest("section").querySelector(".panes").scrollIntoView({ block: "nearest" });
});
document.querySelector("select")?.addEventListener("change", (event) => {
  sections.forEach((section, index) => (section.hidden = index !== event.target.selectedIndex));
});
