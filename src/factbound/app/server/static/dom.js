// Elements are built from nodes and text, never from markup: nothing that a source says can become a tag.

export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "value") element.value = value;
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const button = (label, onclick, kind = "", more = {}) =>
  h(`button${kind}`, { type: "button", onclick, ...more }, label);
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);
export const toggle = (label, attributes) => h("label.toggle", {}, h("input", { type: "checkbox", ...attributes }), h("span", {}, label));
export const notice = (text, tone = "red") => h(`p.notice.${tone}`, { role: tone === "red" ? "alert" : "status" }, text);
export const working = (text) => h("p.working", { role: "status" }, text);
export const empty = (title, ...text) => h(".empty", {}, h("h2", {}, title), h("p", {}, text));
export const facts = (...parts) => h("p.facts", {}, parts.filter(Boolean).map((part) => h("span", {}, part)));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const place = ({ location, page }) => (page ? `${location}, page ${page}` : location);

const STANDINGS = {
  queued: ["Waiting", "grey"], running: ["Working", "blue"], review: ["Plan to review", "violet"],
  unknown: ["No connection", "amber"], failed: ["Failed", "red"], cancelled: ["Cancelled", "grey"], interrupted: ["Interrupted", "amber"],
  complete: ["Complete", "green"], partial: ["Partial", "amber"], no_evidence: ["No evidence", "grey"],
  supported: ["Supported", "green"], analysis: ["Analysis", "violet"], read_from_image: ["Read from a picture", "blue"],
  contradicted: ["Contradicted", "red"], unsupported: ["Unsupported", "red"], unchecked: ["Unchecked", "amber"],
};
const MEANINGS = {
  supported: "A source states it.",
  analysis: "It follows from other checked sentences.",
  read_from_image: "A model read it from a picture. Look at the picture.",
  contradicted: "A source says otherwise. Correct it or remove it.",
  unsupported: "No source that was read states it. Cite one, or remove it.",
  unchecked: "Nothing could judge it, so it may be true or false. Read its source yourself, or check again with a model.",
};
export const meaning = (verdict) => MEANINGS[verdict];
export const tone = (standing) => STANDINGS[standing]?.[1] ?? "grey";
export const badge = (standing) => h(`span.badge.${tone(standing)}`, { title: meaning(standing) }, STANDINGS[standing]?.[0] ?? standing);
export const runBadge = (run) => badge(run.state === "finished" ? run.status : run.state);

export const when = (moment) => new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

// What was typed outlives a reload, Back and a failure, for as long as the tab does.
export const drafts = {
  get: (key) => JSON.parse(sessionStorage.getItem(key)),
  set(key, value) {
    try {
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      sessionStorage.removeItem(key); // too large to keep; an older text must not come back in its place
    }
  },
  drop: (key) => sessionStorage.removeItem(key),
};

export function kept(key, control) {
  control.value = drafts.get(key) ?? control.value;
  control.addEventListener("input", () => drafts.set(key, control.value));
  return control;
}

// Runs `work` with the controls of `scope` off, and shows in `output` why it failed.
export async function attempt(scope, output, work) {
  const focused = document.activeElement, controls = [...scope.querySelectorAll("button:enabled")];
  controls.forEach((control) => (control.disabled = true));
  fill(output);
  try {
    await work();
  } catch (error) {
    if (error.name !== "AbortError") fill(output, notice(error.message));
  } finally {
    output.querySelector(".notice, .kicker, .passage, .empty")?.scrollIntoView({ block: "nearest" });
    controls.forEach((control) => (control.disabled = false));
    if (document.activeElement === document.body) focused.focus({ preventScroll: true });
  }
}

// A form whose `submit` is given the value of the button that was pressed.
export function form(name, output, submit, ...children) {
  const element = h(`form${name}`, {}, children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(element, output, () => submit(event.submitter?.value));
  });
  return element;
}

export function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.querySelector("[type=submit]").click();
}

export function save(blob, name) {
  const address = URL.createObjectURL(blob);
  h("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

// A dialog that is open at once, and gone once it is closed.
export function modal(name, heading, ...children) {
  const close = button("×", () => dialog.close(), ".icon", { "aria-label": "Close" });
  const dialog = h(`dialog${name}`, { "aria-label": heading.textContent, onclose: () => dialog.remove() }, h(".heading", {}, heading, close), children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
