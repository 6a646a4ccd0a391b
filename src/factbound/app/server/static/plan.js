// The plan, edited before any research.
import { button, drafts, field, fill, form, h } from "./dom.js";

const MOST_SECTIONS = 20, MOST_SEARCHES = 10;
const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

export function planEditor(run, output, approve, ...actions) {
  const list = h("ol.plan"), rows = [], key = `plan ${run.id}`;
  const keep = () => drafts.set(key, rows.map(typed));
  list.addEventListener("input", keep);
  const add = button("+ Add a section", () => append({ title: "", goal: "", queries: [], key_points: [] }).title.focus(), ".add");

  function draw() {
    fill(list, rows.map((row) => row.element));
    rows.forEach((row, place) => {
      row.up.disabled = place === 0;
      row.down.disabled = place === rows.length - 1;
      row.remove.disabled = rows.length === 1;
    });
    add.disabled = rows.length >= MOST_SECTIONS;
    keep();
  }

  function move(row, step, control) {
    const place = rows.indexOf(row);
    rows.splice(place, 1);
    if (step) rows.splice(place + step, 0, row);
    draw();
    (step ? control : add).focus();
  }

  function append(section) {
    const area = (value, placeholder) => h("textarea", { rows: 1, dir: "auto", value, placeholder });
    const row = {
      section,
      title: h("input.title", { value: section.title, required: true, pattern: ".*\\S.*", maxlength: 300, dir: "auto", "aria-label": "Section title", placeholder: "Section title" }),
      goal: area(section.goal, "What it should establish"),
      points: area(section.key_points.join("\n"), "One a line"),
      queries: area(section.queries.join("\n"), "One a line. If empty, the title is searched"),
    };
    const icon = (sign, label, step) => button(sign, ({ target }) => move(row, step, target), ".icon", { "aria-label": label, title: label });
    Object.assign(row, { up: icon("↑", "Move up", -1), down: icon("↓", "Move down", 1), remove: icon("×", "Remove section", 0) });
    // A section that was named after a source's heading is found by that name. Renamed, it needs its own search.
    row.title.addEventListener("input", () => {
      if (row.goal.value === run.question && row.queries.value === run.question) {
        row.goal.value = row.queries.value = "";
        row.section = { ...section, visuals: [] };
      }
    });
    row.element = h("li.card", {},
      h(".heading", {}, row.title, h(".tools", {}, row.up, row.down, row.remove)),
      field("Goal", row.goal), section.key_points.length && field("Key points", row.points), field("Searches", row.queries),
    );
    rows.push(row);
    draw();
    return row;
  }

  function typed({ section, title, goal, points, queries }) {
    return { ...section, title: title.value.trim(), goal: goal.value.trim(), key_points: lines(points.value), queries: lines(queries.value) };
  }

  function read(row) {
    const section = typed(row);
    if (section.queries.length > MOST_SEARCHES) throw new Error(`“${section.title}” has more than ${MOST_SEARCHES} searches.`);
    return section;
  }

  (drafts.get(key) ?? run.plan.sections).forEach(append);
  return form(".planning", output, () => approve({ ...run.plan, sections: rows.map(read) }),
    h("p.lead", {}, run.plan.overview || "Rename, reorder, add or remove sections. Nothing is researched until you start."),
    list, add, output,
    h(".actions.sticky", {}, h("button.primary", { type: "submit" }, "Start research"), actions),
  );
}
