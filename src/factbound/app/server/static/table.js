import { request, watched } from "./api.js";
import { choices } from "./choices.js";
import { attempt, button, field, fill, form, h, kept, notice, save, working } from "./dom.js";
import { quotations, unreadList } from "./evidence.js";
import { scoped } from "./viewer.js";

const FILES = { xlsx: "Excel", csv: "CSV", html: "HTML" };
const EXAMPLE = "Revenue\nWho is the auditor?\nMargin = [Operating income] / [Revenue] * 100";
const lines = (control) => control.value.split("\n").map((line) => line.trim()).filter(Boolean);

export function tableView(offered) {
  const columns = kept("columns", h("textarea", { rows: 4, dir: "auto", placeholder: EXAMPLE }));
  const rows = kept("rows", h("textarea", { rows: 2, dir: "auto", placeholder: "Leave it empty for a row for each document" }));
  const chosen = choices(offered, "Drop documents here"), output = h(".output");

  async function submit() {
    if (!lines(columns).length) throw new Error("Name a column.");
    fill(output, working("Sending"));
    const asked = { ...(await chosen.read()), columns: lines(columns), rows: lines(rows) };
    fill(output, result(await watched("/api/extract", asked, output), asked));
  }

  return h(".page", {},
    h("h1", {}, "Fill a table"),
    h("p.lead", {}, "The same questions of many documents, with the passage behind each cell."),
    form(".card", output, submit, field("Columns, one a line", columns), field("Rows, one a line", rows),
      chosen.sources, chosen.model && h(".settings", {}, chosen.model),
      h(".actions", {}, h("button.primary", { type: "submit" }, "Fill it"))),
    output,
  );
}

function result(table, asked) {
  const passage = h(".passage", { "aria-live": "polite" }, h("p.hint", {}, "Select a cell to see its passage.")), problems = h("div");
  const open = (row, cell, place) => fill(passage,
    h("p", { dir: "auto" }, h("b", {}, `${row.name}, ${table.columns[place].name}: `), cell.text),
    cell.reason && h("p.reason", {}, cell.reason),
    quotations(cell.evidence, scoped(table.sources, asked)),
  );
  // The server has kept the finished cells, so a file costs no more work.
  const download = (to) => attempt(actions, problems, async () => save(await (await request("POST", `/api/extract?to=${to}`, asked)).blob(), `table.${to}`));
  const actions = h(".actions", {}, Object.entries(FILES).map(([to, name]) => button(name, () => download(to))));
  return h("section.answer", {},
    h("h2.kicker", {}, "Table"),
    table.notes.map((note) => notice(note, "amber")),
    h(".evidence-table", {}, h("table", {},
      h("thead", {}, h("tr", {}, h("th", {}, "Name"), table.columns.map(({ name, note }) => h("th", { dir: "auto" }, name, note && h("small", {}, note))))),
      h("tbody", {}, table.rows.map((row) => h("tr", {},
        h("th", { scope: "row", dir: "auto" }, row.name, h("small", {}, row.location)),
        row.cells.map((cell, place) => h("td", {}, button(cell.text, () => open(row, cell, place), ".link"), h("small", {}, cell.period))),
      ))),
    )),
    passage, unreadList(table.unread, true), actions, problems,
  );
}
