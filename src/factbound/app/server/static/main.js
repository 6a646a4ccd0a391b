import { get } from "./api.js";
import { checkView } from "./check.js";
import { empty, fill, h } from "./dom.js";
import { libraryView } from "./library.js";
import { researchView } from "./research.js";
import { runView } from "./run.js";
import { tableView } from "./table.js";
import { SOURCE_LINK, openSource } from "./viewer.js";

const VIEWS = { library: libraryView, check: checkView, table: tableView };
const main = document.querySelector("main");
const opened = new Map(); // Leaving a view loses nothing in it, and stops none of its work.
let offered, visit;

async function route() {
  visit?.abort();
  const { signal } = (visit = new AbortController()), [, name, id] = location.hash.split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name in VIEWS ? name : ""}` ? "page" : null;
  }
  document.title = "Factbound";
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  if (location.hash.startsWith(SOURCE_LINK)) openSource(location.hash);
  try {
    offered ??= await get("/api/server", signal);
    const make = VIEWS[name] ?? researchView, isRun = name === "runs" && id;
    if (!isRun && !opened.has(make)) opened.set(make, make(offered));
    const view = isRun ? await runView(decodeURIComponent(id), signal) : opened.get(make);
    if (signal.aborted) return;
    fill(main, view);
    view.dispatchEvent(new Event("shown"));
  } catch (error) {
    const back = h("a", { href: "#/" }, "Back to the reports");
    if (!signal.aborted) fill(main, h(".page", {}, h("h1.unseen", {}, "Error"), empty("This cannot be shown", error.message, " ", back)));
  }
  scrollTo(0, 0);
}

// A file dropped beside its zone would otherwise replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
// A source opens over the view that cites it. In a tab of its own, its link is a route.
addEventListener("click", (event) => {
  const link = event.target.closest(`a[href^="${SOURCE_LINK}"]`);
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  openSource(link.hash);
});
addEventListener("hashchange", route);
route();
