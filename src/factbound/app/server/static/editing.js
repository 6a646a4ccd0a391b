// The dialogs that change a finished report. Each ends with `done`, once the run is sealed again.
import { post, runPath } from "./api.js";
import { button, drafts, fill, form, h, kept, modal, submitOnEnter, working } from "./dom.js";
import { claimCard } from "./evidence.js";
import { scoped } from "./viewer.js";

const TITLES = { edit: "Edit", restore: "Restore what the checks removed", rename: "Rename the source" };

export function openEditor(run, { kind, target, text }, done) {
  const key = `${kind} ${run.id} ${target} ${text}`, output = h(".output");
  const words = kept(key, h("textarea", { value: text, rows: 3, dir: "auto", required: kind !== "edit", "aria-label": "Text", onkeydown: submitOnEnter }));
  words.addEventListener("input", () => fill(output)); // a verdict holds only for the words that it was given on

  async function submit(choice) {
    fill(output, working(kind === "rename" ? "Storing" : "Checking"));
    const body = { target, text: words.value, ...(kind !== "rename" && { keep: choice === "keep" }) };
    const { refused, correction, sources } = await post(`${runPath(run.id)}/${kind}`, body);
    if (!refused) {
      drafts.drop(key);
      dialog.close();
      return done();
    }
    const mend = () => {
      words.value = correction;
      words.form.requestSubmit();
    };
    fill(output, h(".answer", {},
      claimCard({ ...refused, correction }, scoped(sources, { run: run.id }), [refused]),
      h("p.hint", { role: "alert" }, "The check did not pass this, so the report is unchanged. If you keep it, it is marked as your own and unchecked."),
      h(".actions", {}, correction && button("Use the source's value", mend), h("button", { type: "submit", value: "keep" }, "Keep it as mine")),
    ));
  }

  const dialog = modal(".editor", h("h2", {}, TITLES[kind]), form("", output, submit, words,
    h(".actions", {},
      h("button.primary", { type: "submit" }, kind === "rename" ? "Rename" : "Check and save"),
      kind === "edit" && h("p.hint", {}, "Leave it empty to remove it."),
    ),
    output,
  ));
  words.focus();
}
