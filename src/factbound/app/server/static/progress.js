// A run at work: its stages, and each section's searches, gate verdicts and visuals.
import { get, progressText, runPath } from "./api.js";
import { fill, h, notice, working } from "./dom.js";

const GATE = /^([\w ]+): (accepted|rejected|repaired|quoted|removed|skipped|unreviewed)\.\s*(.*)$/s;
const GATE_TONES = { accepted: "green", repaired: "blue", quoted: "blue", rejected: "amber", removed: "red", skipped: "grey" };
const GATE_WORDS = { rejected: "sent back", quoted: "replaced by a quotation", skipped: "step skipped", unreviewed: "not reviewed" };
const CHECKED = { Plan: "Plan", Research: "Research", Synthesis: "Research", Coverage: "Coverage", Visuals: "Figure", Image_refine: "Figure", Html_refine: "Layout" };
const PARTS = { "": "The whole report", summary: "The answer", conclusion: "Conclusion" };

export function progressBoard(run, signal) {
  const stages = h("ol.stages", { "aria-label": "Stages" }), notices = h(".notices"), board = h(".board");
  const now = h(".now", {}, working(run.state === "queued" ? "Waiting for its turn" : "Starting"));
  const cards = new Map(), drawn = new Set();
  let looking;

  function card(id, title) {
    if (!cards.has(id)) {
      const row = (label, name) => h(`.row.${name}`, {}, h("h3", {}, label), h("ul"));
      const parts = { searches: row("Searches", "searches"), gates: row("Checks", "gates"), memory: row("Pictures found", "memory"), visuals: row("Placed", "visuals"), text: row("Text", "written") };
      const standing = h("span.badge.blue", { hidden: !title }, "Working");
      const heading = h("h2", { dir: "auto" }, title ?? PARTS[id] ?? "The ending");
      const element = h(`details.card${title ? ".planned" : ""}`, { open: true }, h("summary.heading", {}, heading, standing), Object.values(parts));
      cards.set(id, { ...parts, standing, element });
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
      for (const standing of board.querySelector(".badge.green") ? board.querySelectorAll(".badge.blue") : []) {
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
      const { standing, text } = card(event.section);
      fill(text.lastChild, event.text.split(/\n+/).filter(Boolean).map((line) => h("li", { dir: "auto" }, line)));
      Object.assign(standing, { textContent: event.message.split(": ").pop(), className: "badge green" });
    },
  };

  return {
    element: h(".progress", {}, stages, now, notices, board),
    show(event) {
      handlers[event.kind]?.(event);
      if (event.kind === "indexing") fill(now, working(progressText(event)));
      else if (event.kind === "stage") fill(now);
    },
  };
}
