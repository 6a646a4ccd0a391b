import { upload, watched } from "./api.js";
import { choices, dropZone } from "./choices.js";
import { button, fill, form, h, kept, save, tone, working } from "./dom.js";
import { claimCard, unreadList } from "./evidence.js";
import { scoped } from "./viewer.js";

export function checkView(offered) {
  const text = kept("check", h("textarea.manuscript", { rows: 7, dir: "auto", "aria-label": "Report", placeholder: "Paste a report, in Markdown or plain text" }));
  const file = dropZone("Drop it here as HTML, Word or PDF", { single: true, onchange: () => (text.hidden = file.files.size > 0) });
  const chosen = choices(offered, "Drop documents to check it against", { webLabel: "The pages that it cites" });
  const output = h(".output");

  async function submit() {
    if (!file.files.size && !text.value.trim()) throw new Error("Paste a report, or add its file.");
    fill(output, working("Sending"));
    const sources = await chosen.read(), [id] = await upload([...file.files], offered);
    const name = [...file.files.keys()][0] ?? "your-report.md";
    const asked = { ...sources, ...(id ? { file: id } : { text: text.value }) };
    const found = await watched("/api/verify", asked, output);
    fill(output, findings({ ...found, sources: scoped(found.sources, asked) }, name));
    output.scrollIntoView();
  }

  return h(".page", {},
    h("h1", {}, "Check a report"),
    h("p.lead", {}, "Anyone's report, sentence by sentence, against the sources that you choose."),
    form(".card", output, submit, text, file.element, chosen.sources, chosen.model && h(".settings", {}, chosen.model),
      h(".actions", {}, h("button.primary", { type: "submit" }, "Check it"))),
    output,
  );
}

function findings(found, name) {
  const claims = found.claims.filter(({ verdict }) => verdict !== "framing");
  const tile = (label, colour, ...tones) => {
    const number = claims.filter(({ verdict }) => tones.includes(tone(verdict))).length;
    return h(`li.${number ? colour : "grey"}`, {}, h("b", {}, String(number)), label);
  };
  const download = () => save(new Blob([found.page], { type: "text/html" }), `${name}.verified.html`);
  return h("section.answer", {},
    h("h2.kicker", {}, "Findings"),
    h("ul.tiles", {}, tile("passed", "green", "green", "violet", "blue"), tile("refused", "red", "red"), tile("unchecked", "amber", "amber")),
    unreadList(found.unread, true),
    found.notes.map((note) => h("p.hint", {}, note)),
    claims.map((claim) => claimCard(claim, found.sources)),
    h(".actions", {}, button("Download the annotated copy", download)),
  );
}
