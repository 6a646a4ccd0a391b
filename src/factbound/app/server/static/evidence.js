// Claims and passages, each with the source's own words.
import { badge, facts, h, meaning, notice, place, tone } from "./dom.js";
import { grid, scoped, sourceLink } from "./viewer.js";

// `at` is a page, and the spans or the picture there. A page on the web is not kept, so its link leads out.
function origin(source, at) {
  const { title = "", subject, period, location } = source, web = /^https?:\/\//i.test(location);
  const link = web ? { href: location, target: "_blank", rel: "noopener noreferrer" } : { href: sourceLink(source, at) };
  const more = [subject, period].filter((each) => each && !title.toLowerCase().includes(each.toLowerCase()));
  return facts(title !== location && title, ...more, h("a", link, place({ location, page: at.page })));
}

// Evidence from one block is shown together: sentences in their context, and cells as a table.
export function quotations(evidence, sources) {
  const blocks = new Map();
  for (const item of evidence) {
    const block = item.span.replace(/\d+$/, "");
    blocks.set(block, [...(blocks.get(block) ?? []), item]);
  }
  const row = ({ row_group, row_label, column_label, quote, value }) => [
    [row_group, row_label].filter(Boolean).join(": "), column_label, [h("mark", {}, quote), value && value.scale !== 1 && ` = ${value.text}`],
  ];
  return [...blocks.values()].map((items) => {
    const [first] = items, source = sources.find(({ id }) => id === first.source);
    const words = items.map(({ quote }, at) => [at > 0 && (items[at - 1].after.trimStart().startsWith(quote) ? " " : " … "), h("mark", {}, quote)]);
    return h(".quotation", {},
      first.row_label || first.column_label ? grid(["Row", "Column", "Value"], items.map(row)) : h("blockquote", { dir: "auto" }, first.before, words, items.at(-1).after),
      source && origin(source, { page: first.page, spans: items.map(({ span }) => span) }),
    );
  });
}

function emphasised({ text, emphasis }) {
  const start = emphasis ? text.lastIndexOf(emphasis) : -1;
  return start < 0 ? text : [text.slice(0, start), h("mark", {}, emphasis), text.slice(start + emphasis.length)];
}

export function claimCard(claim, sources, others = []) {
  const open = tone(claim.verdict) === "red" || others.length === 1, premises = others.filter(({ id }) => claim.premises?.includes(id));
  return h(`details.claim.${tone(claim.verdict)}`, { open },
    h("summary", {}, h("span", { dir: "auto" }, emphasised(claim)), badge(claim.verdict)),
    claim.verdict === "unchecked" && h("p.hint", {}, meaning(claim.verdict)),
    claim.reason && h("p.reason", {}, claim.reason),
    claim.correction && h("p.reason", { dir: "auto" }, h("b", {}, "Write: "), claim.correction),
    quotations(claim.evidence, sources),
    premises.length && [h("p.reason", {}, "It follows from:"), h("ul.premises", {}, premises.map(({ text }) => h("li", { dir: "auto" }, text)))],
    claim.found_in?.length && [h("p.reason", {}, "Stated here:"), quotations(claim.found_in, sources)],
    claim.disputed_by.length && [h("p.reason", {}, "Another source disagrees:"), quotations(claim.disputed_by, sources)],
  );
}

export function passageCard(found, source) {
  const at = { page: found.page, spans: found.spans, picture: found.block }, { table } = found;
  return h("li.passage", {},
    found.image_url && h("a", { href: sourceLink(source, at) }, h("img", { src: found.image_url, alt: found.text || found.image, loading: "lazy" })),
    found.context && h("p.hint", { dir: "auto" }, found.context),
    table ? [table.caption && h("p", { dir: "auto" }, table.caption), grid(table.columns, table.rows)] : h("p", { dir: "auto" }, found.text),
    origin(source, at),
  );
}

const SOURCES_SHOWN = 8;
export const sourceList = ({ sources }) => sources.length && h("p.hint.researched", {},
  `Sources: ${sources.slice(0, SOURCES_SHOWN).join(", ")}`, sources.length > SOURCES_SHOWN && ` and ${sources.length - SOURCES_SHOWN} more`,
);

export const unreadList = (unread, open = false) => unread.length && h("details.unread", { open },
  h("summary", {}, `Not read (${unread.length})`),
  h("ul", {}, unread.map(({ location, cause }) => h("li", {}, `${location}: ${cause}`))),
);

export function answerView(answer, asked) {
  const excerpts = [...answer.passages, ...answer.pictures];
  const sources = scoped(answer.sources, asked);
  return h("section.answer", {},
    h("h2.kicker", {}, answer.claims.length || !excerpts.length ? "Answer" : "The best passages"),
    answer.claims.map((claim) => claimCard(claim, sources, answer.claims)),
    answer.notes.map((note) => h("p.hint", {}, note)),
    answer.status === "no_evidence" && answer.notes.every((note) => note.startsWith("Searched: ")) && notice("The sources do not answer this.", "amber"),
    excerpts.length && h("ul.passages", {}, excerpts.map((found) => passageCard(found, sources.find(({ id }) => id === found.source)))),
    unreadList(answer.unread),
  );
}
