// A source at the place that is cited: a PDF's own page, or any other format as it was read.
import { get } from "./api.js";
import { button, facts, fill, h, modal, notice, working } from "./dom.js";

export const SOURCE_LINK = "#/source?";
const MOST_SPANS = 200;

// The sources of an answer, each with the choices under which the server finds it again.
export function scoped(sources, { run, docs = [], uploads = [], library }) {
  const scope = [["run", run], ["library", library], ...docs.map((name) => ["docs", name]), ...uploads.map((id) => ["uploads", id])];
  return sources.map((source) => ({ ...source, scope: scope.filter(([, value]) => value) }));
}

export function sourceLink({ id, scope }, { spans = [], picture }) {
  const places = spans.slice(0, MOST_SPANS).map((span) => ["span", span.split(".").slice(-2).join(".")]);
  return SOURCE_LINK + new URLSearchParams([["id", id], ...scope, ...places, ...(picture == null ? [] : [["picture", picture]])]);
}

export function openSource(link) {
  const place = new URLSearchParams(link.slice(SOURCE_LINK.length)), path = `/api/sources/${encodeURIComponent(place.get("id"))}`;
  place.delete("id");
  const scope = new URLSearchParams([...place].filter(([name]) => !["span", "picture", "page"].includes(name)));
  const address = (part) => `${location.origin}${path}/${part}?${scope}`;
  const title = h("h2", { dir: "auto" }, "Source"), about = h("div"), tools = h(".actions");
  const body = h(".sheet", { tabindex: 0, role: "group", "aria-label": "The source" }, working("Opening"));
  const dialog = modal(".viewer", h("div", {}, title, about), tools, body);
  let turn = 0;

  async function show(change = {}, control) {
    const mine = ++turn;
    Object.entries(change).forEach(([name, value]) => place.set(name, value));
    try {
      const view = await get(`${path}?${place}`);
      if (mine === turn) draw(view, control);
    } catch (error) {
      fill(body, notice(error.message));
    }
  }

  function draw(view, control) {
    const { source, page, pages } = view, web = /^https?:\/\//i.test(source.location);
    const step = (label, change, possible) => button(label, () => show(change, label), "", { disabled: !possible });
    const number = h("input", {
      type: "number", min: 1, max: pages, value: page, "aria-label": "Page",
      onchange: () => number.reportValidity() && number.value && show({ page: number.value }),
    });
    title.textContent = source.title;
    fill(about, facts(source.location !== source.title && source.location, source.subject, source.period, !pages && "As it was read"));
    fill(tools,
      pages && [step("Previous", { page: page - 1 }, page > 1), h("span.paging", {}, number, ` of ${pages}`), step("Next", { page: page + 1 }, page < pages)],
      (view.earlier ?? view.later) !== null && [step("Earlier", { start: view.earlier }, view.earlier !== null), step("Later", { start: view.later }, view.later !== null)],
      h("a", { href: address("file"), download: "" }, "Download"),
      web && h("a", { href: source.location, target: "_blank", rel: "noopener noreferrer" }, "On the web ↗"),
    );
    const text = h(".as-read", {}, blocks(view.blocks, address, !pages));
    fill(body, pages ? [
      view.unplaced && notice("The words could not be placed on this page. They are marked in its text, below it.", "amber"),
      paper(view, address(`pages/${page}`)),
      view.blocks.length && h("details", { open: view.unplaced }, h("summary", {}, "This page as it was read"), text),
    ] : text);
    body.scrollTop = 0;
    if (!pages) text.querySelector("mark, .marked")?.scrollIntoView({ block: "center", inline: "center" });
    if (control) ([...tools.children].find((each) => each.textContent === control && !each.disabled) ?? body).focus();
  }

  show();
  return dialog;
}

// A press enlarges it around the pointer, and another restores it.
function zoomable(...content) {
  const element = h("button.zoomable", { type: "button", "aria-label": "Enlarge", "aria-pressed": "false" }, content);
  element.addEventListener("click", ({ clientX, clientY, detail }) => {
    const before = element.getBoundingClientRect();
    element.ariaPressed = String(element.ariaPressed !== "true");
    const after = element.getBoundingClientRect(), grown = after.width / before.width;
    if (!detail) return element.querySelector(".highlight")?.scrollIntoView({ block: "center", inline: "center" });
    element.closest(".sheet").scrollBy(after.left + (clientX - before.left) * grown - clientX, after.top + (clientY - before.top) * grown - clientY);
  });
  return element;
}

function paper({ boxes, page }, src) {
  const marks = boxes.map(([left, top, right, bottom]) => {
    const mark = h(`span.highlight${bottom - top > 0.06 ? ".outline" : ""}`), sides = { left, top, width: right - left, height: bottom - top };
    Object.entries(sides).forEach(([side, share]) => (mark.style[side] = `${100 * share}%`));
    return mark;
  });
  const onload = () => marks[0]?.scrollIntoView({ block: marks[0].matches(".outline") ? "start" : "center", inline: "center" });
  const onerror = () => element.replaceWith(notice("This page cannot be drawn."));
  const element = zoomable(h("img", { src, alt: `Page ${page}`, onload, onerror }), marks);
  return element;
}

const piece = ([text, marked]) => (marked ? h("mark", {}, text) : text);

export const grid = (columns, rows) => h(".grid", { tabindex: 0, role: "group", "aria-label": "Table" }, h("table", {},
  columns.some(Boolean) && h("thead", {}, h("tr", {}, columns.map((name) => h(name ? "th" : "td", { dir: "auto" }, name)))),
  h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", { dir: "auto" }, cell))))),
));

function blocks(all, address, withPictures) {
  return all.map((block, place) => {
    const above = all[place - 1]?.headings ?? [], first = block.headings.findIndex((heading, depth) => heading !== above[depth]);
    const headings = first < 0 ? [] : block.headings.slice(first).map((heading) => h("h3", { dir: "auto" }, heading));
    const words = h(block.kind === "code" ? "pre" : `p.${block.kind}`, { dir: "auto" }, block.pieces.map(piece));
    if (block.kind === "table") return [headings, words, grid(block.columns, block.rows.map((row) => row.map(piece)))];
    if (block.kind !== "picture" || !withPictures) return [headings, words];
    const onerror = () => picture.replaceWith(h("p.hint", {}, "A picture that is not stored with this source."));
    const picture = zoomable(h("img", { src: address(`pictures/${block.number}`), alt: words.textContent, loading: "lazy", onerror }));
    return [headings, h(`figure${block.marked ? ".marked" : ""}`, {}, picture, words)];
  });
}
