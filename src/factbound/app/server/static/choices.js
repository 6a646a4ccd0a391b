// The controls for files, sources and the model, which several views share.
import { upload } from "./api.js";
import { button, count, field, fill, h, toggle } from "./dom.js";

const PICTURE = /^[^/]+\.(png|jpe?g|gif|webp|bmp|avif|tiff?|svg)$/i, LISTED = 12;

// `files` maps names to files. Those in a dropped folder keep their paths.
export function dropZone(label, { single = false, accept, onchange } = {}) {
  const files = new Map(), list = h("ul.files");
  const input = h("input.unseen", { type: "file", multiple: !single, accept });
  const zone = h("label.drop", {}, input, h("span", {}, label, ", or ", h("b", {}, "browse")));
  const folderInput = h("input", { type: "file", webkitdirectory: true, hidden: true });
  const folder = !single && button("Choose a folder", () => folderInput.click(), ".link");

  // Another file of the same name is another document.
  function freeName(name, file) {
    const same = (held) => held.size === file.size && held.lastModified === file.lastModified;
    let free = name;
    for (let number = 2; files.has(free) && !same(files.get(free)); number++) free = name.replace(/(\.[^./]*)?$/, ` (${number})$1`);
    return free;
  }

  function change(added, removed = []) {
    if (single) files.clear();
    removed.forEach((name) => files.delete(name));
    for (const [name, file] of single ? added.slice(0, 1) : added) files.set(freeName(name, file), file);
    const names = [...files.keys()].sort(), more = names.slice(LISTED);
    const chip = (text, held) => h("li", {}, h("bdi", {}, text), button("×", () => change([], held), ".icon", { "aria-label": `Remove ${text}` }));
    fill(list, names.slice(0, LISTED).map((name) => chip(name, [name])), more.length && chip(count(more.length, "more file"), more));
    onchange?.();
  }

  for (const control of [input, folderInput]) {
    control.addEventListener("change", () => {
      const named = [...control.files].map((file) => [file.webkitRelativePath || file.name, file]);
      change(named.filter(([name]) => !name.includes("/.")));
      control.value = "";
    });
  }
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", async ({ dataTransfer }) => {
    zone.classList.remove("over");
    const items = [...dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => (item.webkitGetAsEntry() ? walk(item.webkitGetAsEntry()) : [[item.getAsFile().name, item.getAsFile()]]));
    change((await Promise.all(found)).flat());
  });
  return { files, element: h(".dropping", {}, zone, folder, folder && folderInput, list) };
}

async function walk(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader(), found = [];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of batch) found.push(...(await walk(inner)));
  }
  return found;
}

// With `pictures`, a picture dropped by itself is what the question is about, not a document.
export function choices(offered, label, { pictures = false, webLabel = "The web" } = {}) {
  const local = offered.docs.length > 0 || Boolean(offered.library);
  const source = (name, usual, more) => ({ usual, control: toggle(name, { checked: usual, onchange: () => (byHand = true), ...more }) });
  const folders = offered.docs.map((name) => source(name, true, { value: name }));
  const library = offered.library && source(`Library: ${offered.library}`, true);
  const web = offered.web && source(webLabel, !local), all = [...folders, library, web].filter(Boolean);
  const isOn = (each) => Boolean(each && each.control.firstChild.checked);
  const sorted = (wanted) => [...zone.files].filter(([name]) => (pictures && PICTURE.test(name)) === wanted);
  let byHand = false;
  // Someone who brings documents asks about those, unless they have ticked the sources themselves.
  const onchange = () => byHand || all.forEach(({ usual, control }) => (control.firstChild.checked = usual && !sorted(false).length));
  const zone = dropZone(label, { onchange });
  const model = h("select", {}, offered.models.map((name) => h("option", { value: name }, name)), h("option", { value: "" }, "None"));
  model.value = offered.model ?? "";

  return {
    sources: h("fieldset", {}, h("legend", {}, "Sources"), h(".toggles", {}, all.map(({ control }) => control)), zone.element),
    model: offered.models.length > 0 && field("Model", model),
    async read() {
      const named = { docs: folders.filter(isOn).map((each) => each.control.firstChild.value), library: isOn(library), web: isOn(web) };
      if (!(named.docs.length || named.library || named.web || sorted(false).length)) throw new Error("Choose a source, or add a document.");
      const images = pictures ? { images: await upload(sorted(true), offered) } : {};
      const chosen = model.value === (offered.model ?? "") ? null : model.value;
      return { ...named, ...images, uploads: await upload(sorted(false), offered), model: chosen };
    },
  };
}
