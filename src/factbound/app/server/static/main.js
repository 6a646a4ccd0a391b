import { get } from "./api.js";
import { checkView } from "./check.js";
import { empty, fill, h } from "./dom.js";
import { libraryView } from "./library.js";
import { researchView } from "./research.js";
import { runView } from "./run.js";

const VIEWS = { library: libraryView, check: checkView };
const main = document.querySelector("main");
let offered, visit;

async function route() {
  visit?.abort();
  const { signal } = (visit = new AbortController()), [, name, id] = location.hash.split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name in VIEWS ? name : ""}` ? "page" : null;
  }
  document.title = "Factbound";
  try {
    offered ??= await get("/api/server", signal);
    const view = name === "runs" && id ? await runView(decodeURIComponent(id), signal) : (VIEWS[name] ?? researchView)(offered, signal);
    if (!signal.aborted) fill(main, view);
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
addEventListener("hashchange", route);
route();
