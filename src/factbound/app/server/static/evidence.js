// Claims and passages, each with the source's own words.
import { badge, facts, h, meaning, notice, place, tone } from "./dom.js";

function origin({ title, subject, period, location, page }) {
  const shown = place({ location, page });
  const link = /^https?:\/\//i.test(location) && h("a", { href: location, target: "_blank", rel: "noopener noreferrer" }, shown);
  const more = [subject, period].filter((each) => each && !title.toLowerCase().includes(each.toLowerCase()));
  return facts(title !== location && title, ...more, link || shown);
}

export function quotation(evidence, sources) {
  const labels = [evidence.row_group, evidence.row_label, evidence.column_label].filter(Boolean).join(", ");
  const worth = evidence.value && evidence.value.scale !== 1 ? ` = ${evidence.value.text}` : "";
  const words = [labels && `${labels}: `, evidence.before, h("mark", {}, evidence.quote), evidence.after, worth];
  const source = sources.find(({ id }) => id === evidence.source);
  return h(".quotation", {}, h("blockquote", { dir: "auto" }, words), source && origin({ ...source, page: evidence.page }));
}

function emphasised({ text, emphasis }) {
  const start = emphasis ? text.lastIndexOf(emphasis) : -1;
  return start < 0 ? text : [text.slice(0, start), h("mark", {}, emphasis), text.slice(start + emphasis.length)];
}

export function claimCard(claim, sources) {
  const refused = tone(claim.verdict) === "red";
  return h(`details.claim.${tone(claim.verdict)}`, { open: refused },
    h("summary", {}, h("span", { dir: "auto" }, emphasised(claim)), badge(claim.verdict)),
    claim.verdict === "unchecked" && h("p.hint", {}, meaning(claim.verdict)),
    claim.reason && h("p.reason", {}, claim.reason),
    claim.correction && h("p.reason", { dir: "auto" }, h("b", {}, "Write: "), claim.correction),
    claim.evidence.map((each) => quotation(each, sources)),
    claim.found_in?.length && [h("p.reason", {}, "Stated here:"), claim.found_in.map((each) => quotation(each, sources))],
    claim.disputed_by.length && [h("p.reason", {}, "Another source disagrees:"), claim.disputed_by.map((each) => quotation(each, sources))],
  );
}

export const passageCard = (found) => h("li.passage", {},
  found.image_url && h("img", { src: found.image_url, alt: found.text || found.image, loading: "lazy" }),
  found.context && h("p.hint", { dir: "auto" }, found.context),
  h("p", { dir: "auto" }, found.text),
  origin(found),
);

const SOURCES_SHOWN = 8;
export const sourceList = ({ sources }) => sources.length && h("p.hint.researched", {},
  `Sources: ${sources.slice(0, SOURCES_SHOWN).join(", ")}`, sources.length > SOURCES_SHOWN && ` and ${sources.length - SOURCES_SHOWN} more`,
);

export const unreadList = (unread, open = false) => unread.length && h("details.unread", { open },
  h("summary", {}, `Not read (${unread.length})`),
  h("ul", {}, unread.map(({ location, cause }) => h("li", {}, `${location}: ${cause}`))),
);

export function answerView(answer) {
  const excerpts = [...answer.passages, ...answer.pictures];
  const titled = (found) => ({ ...found, title: answer.sources.find(({ id }) => id === found.source)?.title });
  return h("section.answer", {},
    h("h2.kicker", {}, answer.claims.length || !excerpts.length ? "Answer" : "The best passages"),
    answer.claims.map((claim) => claimCard(claim, answer.sources)),
    answer.notes.map((note) => h("p.hint", {}, note)),
    answer.status === "no_evidence" && !answer.notes.length && notice("The sources do not answer this.", "amber"),
    excerpts.length && h("ul.passages", {}, excerpts.map(titled).map(passageCard)),
    unreadList(answer.unread),
  );
}
