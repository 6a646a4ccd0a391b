// A run at work: its stages, and each section's searches, gate verdicts and visuals.
import { get, progressText, runPath } from "./api.js";
import { fill, h, notice, working } from "./dom.js";

const GATE = /^([\w ]+): (accepted|rejected|repaired|quoted|removed|skipped|unreviewed)\.\s*(.*)$/s;
const GATE_TONES = { accepted: "green", repaired: "blue", quoted: "blue", rejected: "amber", removed: "red", skipped: "grey" };
const GATE_WORDS = { rejected: "sent back", quoted: "replaced by a quotation", skipped: "step skipped", unreviewed: "not reviewed" };
const CHECKED = { Plan: "Plan", Research: "Research", Synthesis: "Research", Coverage: "Coverage", Visuals: "Figure", Image_refine: "Figure", Html_refine: "Layout" };
const PARTS = { "": "The whole report", summary: "The answer", conclusion: "Conclusion" };
const EARLY = "A preview. The finished report replaces it, adds citations, and may reword or drop a sentence.";

function blockView({ form, text, rows: [labels, ...rows] }) {
  if (form === "heading") return h("h3", {}, text);
  if (form === "code" || form === "maths") return h("pre", { tabindex: 0 }, text);
  if (form !== "table") return h(`p.${form}`, { dir: "auto" }, text);
  return h(".evidence-table", { tabindex: 0 }, h("table", {},
    text && h("caption", {}, text),
    h("tr", {}, labels.map((label) => (label ? h("th", { scope: "col" }, label) : h("td")))),
    rows.map(([label, ...cells]) => h("tr", {}, h("th", { scope: "row" }, label), cells.map((cell) => h("td", {}, cell)))),
  ));
}

export function progressBoard(run, signal) {
  const stages = h("ol.stages", { "aria-label": "Stages" }), notices = h(".notices"), board = h(".board");
  const now = h(".now", {}, working(run.state === "queued" ? "Waiting for its turn" : "Starting"));
  const cards = new Map(), drawn = new Set();
  let looking;

  function card(id, title) {
    if (!cards.has(id)) {
      const row = (label, name) => h(`.row.${name}`, {}, h("h3", {}, label), h("ul"));
      const parts = { text: h(".written"), visuals: row("Placed", "visuals"), searches: row("Searches", "searches"), gates: row("Checks", "gates"), memory: row("Pictures found", "memory") };
      const standing = h("span.badge.blue", { hidden: !title }, "Working");
      const heading = h("h2", { dir: "auto" }, title ?? PARTS[id] ?? "The ending");
      const element = h(`details.card${title ? ".planned" : ""}`, { open: true }, h("summary.heading", {}, heading, standing), Object.values(parts));
      cards.set(id, { ...parts, heading, standing, element });
      board.append(element);
    }
    return cards.get(id);
  }

  const list = (event, name, item) => card(event.section)[name].lastChild.append(item);

  async function showFigures() {
    const { figures } = await get(runPath(run.id), signal);
    for (const file of figures.filter((each) => !drawn.has(each))) {
      const section = cards.get(file.match(/\/(\w+)-/)?.[1]), source = `${runPath(run.id)}/files/${file}`;
      const picture = h("li.picture", {}, h("img", { src: source, alt: "A figure of this section", onerror: () => picture.remove() }));
      drawn.add(file);
      section?.visuals.lastChild.append(picture);
    }
  }

  const handlers = {
    stage(event) {
      stages.append(h("li", {}, event.message));
      // Once the writing is over, a section that was never finished is not in the report.
      for (const standing of board.querySelector(".written p") ? board.querySelectorAll(".badge.blue") : []) {
        Object.assign(standing, { textContent: "Left out", className: "badge grey" });
      }
    },
    plan(event) {
      card(event.section, event.message);
      cards.get("")?.element.removeAttribute("open");
    },
    search: (event) => list(event, "searches", h("li", { dir: "auto" }, event.message.replace(/^[\w ]+: /, ""))),
    notice: (event) => notices.append(notice(event.message, "amber")),
    gate(event) {
      const [, stage, action, reason] = event.message.match(GATE) ?? [];
      const text = action ? [h("b", {}, `${CHECKED[stage] ?? "Text"} ${GATE_WORDS[action] ?? action}`), " ", reason] : event.message;
      list(event, "gates", h(`li.${GATE_TONES[action] ?? "grey"}`, { dir: "auto" }, text));
    },
    visual(event) {
      const about = event.message.replace(/^\w+: /, ""), placed = event.message.startsWith("Placed");
      list(event, placed ? "visuals" : "memory", h("li.about", { dir: "auto", title: about }, about));
      if (!placed) return;
      clearTimeout(looking);
      looking = setTimeout(() => showFigures().catch(() => {}), 200); // the stream reports a lost server
    },
    section(event) {
      const { heading, standing, text } = card(event.section), [title, ...blocks] = event.blocks;
      const count = event.message.split(": ").pop();
      fill(heading, title.text);
      fill(text, blocks.map(blockView), h("p.hint", {}, EARLY));
      Object.assign(standing, { textContent: count, className: `badge ${count.endsWith("not checked") ? "amber" : "green"}` });
    },
  };

  return {
    element: h(".progress", {}, stages, now, notices, board),
    show(event) {
      handlers[event.kind]?.(event);
      if (["indexing", "waiting"].includes(event.kind)) fill(now, working(progressText(event)));
      else if (event.kind === "stage") fill(now);
    },
  };
}
