// The first view: a question, and the list of runs.
import { get, post, runLink, watched } from "./api.js";
import { choices } from "./choices.js";
import { empty, facts, field, fill, form, h, kept, notice, runBadge, submitOnEnter, toggle, when, working } from "./dom.js";
import { answerView } from "./evidence.js";

const DEPTHS = { quick: "Quick", standard: "Standard", deep: "Deep" }, REFRESH_MS = 2500;

export function researchView(offered) {
  const question = kept("question", h("textarea.question", {
    rows: 2, required: true, dir: "auto", "aria-label": "Question", onkeydown: submitOnEnter,
    placeholder: "How do solar, wind and nuclear power compare in cost?",
  }));
  const instructions = kept("instructions", h("input", { dir: "auto", placeholder: "Audience, form, focus" }));
  const words = h("input", { type: "number", min: 100, placeholder: "As needed" });
  const chosen = choices(offered, "Drop documents, folders or pictures here", { pictures: true });
  const depth = h("select", {}, Object.entries(DEPTHS).map(([value, name]) => h("option", { value, selected: value === offered.depth }, name)));
  const review = toggle("Review the plan first", {}), output = h(".output");

  async function submit(kind) {
    fill(output, working("Sending"));
    const asked = { question: question.value, ...(await chosen.read()) };
    if (kind === "ask") {
      fill(output, answerView(await watched("/api/ask", asked, output), asked));
    } else {
      const run = await post("/api/runs", { ...asked, depth: depth.value, review: review.firstChild.checked,
        words: words.valueAsNumber || null, instructions: instructions.value.trim() || null });
      fill(output);
      location.hash = runLink(run.id);
    }
  }

  const runs = runList();
  return h(".page", { onshown: runs.refresh },
    h("h1", {}, "What do you want to know?"),
    h("p.lead", {}, "Every sentence, number and figure is checked against a passage that you can open."),
    form(".card", output, submit,
      question,
      chosen.sources,
      h(".settings", {}, chosen.model, field("Depth", depth), review),
      offered.models.length && h(".settings", {}, field("Words", words), field("Instructions", instructions)),
      h(".actions", {},
        h("button.primary", { type: "submit", value: "report" }, "Write a report"),
        h("button", { type: "submit", value: "ask" }, "Just answer"),
        !offered.models.length && h("p.hint", {}, "No model is set, so reports quote their sources."),
      ),
    ),
    output,
    runs.element,
  );
}

function runList() {
  const list = h(".listing");
  let shown;
  const row = (run) => h("li", {}, h("a", { href: runLink(run.id) },
    h("div", {}, h("b", { dir: "auto" }, run.title), facts(when(run.created), run.title !== run.question && run.question)),
    runBadge(run),
  ));

  async function refresh() {
    try {
      const runs = await get("/api/runs"), now = JSON.stringify(runs);
      if (now !== shown) {
        fill(list, runs.length ? h("ul.runs", {}, runs.map(row)) : empty("No reports yet", "They are kept here, and go on working when you close this tab."));
      }
      shown = now;
    } catch (error) {
      shown = fill(list, notice(error.message));
    }
  }

  setInterval(() => document.hidden || !list.isConnected || refresh(), REFRESH_MS);
  return { refresh, element: h("section.reports", {}, h("h2.kicker", {}, "Reports"), list) };
}
