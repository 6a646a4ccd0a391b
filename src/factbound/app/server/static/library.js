import { post, upload } from "./api.js";
import { dropZone } from "./choices.js";
import { empty, fill, form, h, toggle, working } from "./dom.js";
import { passageCard } from "./evidence.js";
import { scoped } from "./viewer.js";

export function libraryView(offered) {
  const title = h("h1", {}, "Search the library");
  if (!offered.library) {
    const commands = h("code.commands", {}, "factbound index FOLDER --library DIR\nfactbound serve --library DIR");
    return h(".page", {}, title, empty("This server has no library", "Make one from your documents, and serve it:", commands));
  }
  const text = h("input.question", { type: "search", dir: "auto", "aria-label": "Search for", placeholder: "Words or a question" });
  const zone = dropZone("Drop a picture to find where it appears", { single: true, accept: "image/*" });
  const pictures = toggle("Find pictures", {}), output = h(".output");

  async function submit() {
    fill(output, working("Searching"));
    const [image] = await upload([...zone.files], offered), images = pictures.firstChild.checked;
    const found = await post("/api/search", { text: text.value, image, images, k: 12 });
    const sources = scoped(found.map(({ source, title, location }) => ({ id: source, title, location })), { library: true });
    const list = h(`ul.passages${images || image ? ".gallery" : ""}`, { "aria-label": "Results" }, found.map((each, place) => passageCard(each, sources[place])));
    fill(output, found.length ? list : empty("Nothing was found", "Try other words, or another picture."));
  }

  return h(".page", {}, title,
    h("p.lead", {}, `Passages and pictures from “${offered.library}”, by their meaning as well as their words.`),
    form(".card", output, submit, text, zone.element, h(".actions", {}, h("button.primary", { type: "submit" }, "Search"), pictures)),
    output,
  );
}
