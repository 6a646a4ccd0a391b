// A finished report, with its exports and follow-up.
import { post, request, runPath, watched } from "./api.js";
import { attempt, button, drafts, fill, form, h, kept, notice, runBadge, save, submitOnEnter, tone, working } from "./dom.js";
import { openEditor } from "./editing.js";
import { answerView, sourceList, unreadList } from "./evidence.js";
import { openSource } from "./viewer.js";

const places = new Map(); // how far each report was scrolled when it was last changed
const EXPORTS = { pdf: "PDF", docx: "Word", md: "Markdown", xlsx: "Excel", html: "HTML" };

export function reportView(run, signal, { act, remove, output, reload }) {
  const path = runPath(run.id), page = `${path}/page`, panel = h("aside.panel", { "aria-label": "Export and follow-up" });
  const tool = (label, work) => button(label, () => attempt(panel, output, work));

  async function download(to) {
    fill(output, working(`Making the ${EXPORTS[to]} file`));
    const response = await request("GET", `${path}/export/${to}`, null, { signal });
    save(await response.blob(), decodeURIComponent(response.headers.get("content-disposition").split("''")[1]));
    fill(output);
  }

  async function verify() {
    fill(output, working("Verifying"));
    const { problems, claims } = await post(`${path}/verify`, null, signal);
    const doubted = claims.filter(({ verdict }) => ["red", "amber"].includes(tone(verdict)));
    const intact = !problems.length && doubted.every(({ verdict }) => verdict === "unchecked");
    fill(output,
      intact && notice("The report, its figures and its sources are as the run left them.", "green"),
      problems.map(({ where, reason }) => notice(`${where} ${reason}`)),
      doubted.map(({ text, verdict, reason }) => notice(`“${text}” is ${verdict}: ${reason}`, tone(verdict))),
    );
  }

  fill(panel,
    h(".standing", {}, runBadge(run), h("a", { href: page, target: "_blank" }, "Open by itself ↗")),
    sourceList(run), unreadList(run.unread),
    !run.failed_topic && run.error && notice(run.error),
    run.status === "partial" && run.gaps.map((gap) => notice(gap, "amber")),
    run.status === "no_evidence" && h("p.hint", {}, h("a", { href: "#/" }, "Change the files or the question")),
    run.resumable && h("section", {},
      h("p.hint", {}, "Some of this report is missing. Mend the cause above, and resume: no finished step is repeated."),
      h(".actions", {}, button("Resume", () => act("resume"), ".primary")),
    ),
    run.status !== "no_evidence" && h("section", {},
      h("h2.kicker", {}, "Export"), h(".actions", {}, Object.entries(EXPORTS).map(([to, name]) => tool(name, () => download(to)))),
    ),
    h("section", {}, h("h2.kicker", {}, "This run"), h(".actions", {}, tool("Verify", verify), run.undo && button("Undo", () => act("undo")), remove),
      run.undo && h("p.hint.researched", {}, `Undo takes back ${run.undo}.`), output),
    run.status !== "no_evidence" && followUp(run, act),
  );
  requestAnimationFrame(() => panel.querySelector(".notice")?.scrollIntoView({ block: "nearest" }));
  const sandbox = "allow-scripts allow-popups allow-popups-to-escape-sandbox allow-downloads";
  const frame = h("iframe", { src: places.has(run.id) ? `${page}#y=${places.get(run.id)}` : page, title: "The report", sandbox });
  // The frame can only ask for a dialog. Nothing is stored until the user says so there.
  addEventListener("message", ({ source, data }) => {
    if (source !== frame.contentWindow || document.querySelector("dialog")) return;
    if (data.kind === "source") return openSource(data.link);
    places.set(run.id, Number(data.scroll));
    if (["edit", "restore", "rename"].includes(data.kind)) openEditor(run, data, () => frame.isConnected && reload());
  }, { signal });
  // The panel comes first for the keyboard, which would otherwise pass every sentence on its way there.
  return h(".reading", {}, h("h1.unseen", {}, run.title), panel, frame);
}

function followUp(run, act) {
  const output = h(".output", {}, run.failed_topic && notice(run.error, "amber"));
  const key = `follow-up ${run.id}`;
  const text = kept(key, h("textarea", {
    value: run.failed_topic ?? "", rows: 2, required: true, dir: "auto", "aria-label": "Follow-up", onkeydown: submitOnEnter,
    placeholder: "A question for its sources, or the topic of one more section",
  }));

  async function submit(kind) {
    if (kind === "extend") {
      drafts.drop(key); // from here the server keeps it, until its section is there
      return act("extend", { topic: text.value }, output);
    }
    const asked = { question: text.value, run: run.id };
    fill(output, answerView(await watched("/api/ask", asked, output), asked));
  }

  return h("section", {}, h("h2.kicker", {}, "Follow up"),
    form("", output, submit, text, h(".actions", {},
      h("button.primary", { type: "submit", value: "ask" }, "Ask"),
      !run.resumable && h("button", { type: "submit", value: "extend" }, "Add a section"),
    )),
    output,
  );
}
