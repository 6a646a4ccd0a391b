import { button, fill, h, notice, working } from "./dom.js";

export const runPath = (id) => `/api/runs/${encodeURIComponent(id)}`;
export const runLink = (id) => `#/runs/${encodeURIComponent(id)}`;

export class Unreachable extends Error {
  message = "The server does not answer. Is “factbound serve” still running?";
}

function lost(error) {
  throw error.name === "AbortError" ? error : new Unreachable();
}

export async function request(method, path, body, { signal, accept = "application/json" } = {}) {
  const json = body && !(body instanceof FormData);
  const headers = { accept, ...(json && { "content-type": "application/json" }) };
  // Against the origin: the page's own address may hold the token, which fetch would refuse.
  const options = { method, headers, signal, body: json ? JSON.stringify(body) : body };
  const response = await fetch(location.origin + path, options).catch(lost);
  if (response.ok) return response;
  if ([502, 504].includes(response.status)) throw new Unreachable(); // a proxy's word for it
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered ${response.status} ${response.statusText}.`);
}

export const get = async (path, signal) => (await request("GET", path, null, { signal })).json();
export const post = async (path, body, signal) => (await request("POST", path, body, { signal })).json();

// Hands each progress event to `progress`, and gives the last event's data.
export async function stream(method, path, body, signal, progress) {
  const response = await request(method, path, body, { signal, accept: "text/event-stream" });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const { value, done } = await reader.read().catch(lost);
    if (done) throw new Unreachable();
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const [, name, lines] = block.match(/event: (\w+)\ndata: (.*)/s) ?? [];
      const text = lines?.replaceAll("\ndata: ", "");
      if (name === "progress") progress(JSON.parse(text));
      else if (name === "problem") throw new Error(JSON.parse(text).detail);
      else if (name) return JSON.parse(text);
    }
  }
}

// A request that is answered with progress. `output` shows that and its notices, with a way to cancel it.
export async function watched(path, body, output) {
  const stop = new AbortController(), now = working("Working"), notices = h(".notices");
  fill(output, now, notices, h(".actions", {}, button("Cancel", () => stop.abort())));
  try {
    return await stream("POST", path, body, stop.signal, (event) => {
      if (event.kind === "notice") notices.append(notice(event.message, "amber"));
      else now.textContent = event.kind === "search" && !event.total ? event.message.replace(/^[\w ]+: /, "Looking up: ") : progressText(event);
    });
  } finally {
    fill(output);
  }
}

// `files` is a list of [name, File]. Gives the ids of the uploads: one, or none.
export async function upload(files, offered) {
  if (!files.length) return [];
  if (files.length > offered.upload_files || files.reduce((sum, [, file]) => sum + file.size, 0) > offered.upload_bytes) {
    const limits = `${offered.upload_files.toLocaleString("en")} files and ${offered.upload_bytes / 1e6} MB`;
    throw new Error(`An upload may have ${limits}. For more, start the server with --docs FOLDER.`);
  }
  const data = new FormData();
  for (const [name, file] of files) {
    // A browser refuses a file that was saved after it was chosen, and reports that as a lost connection.
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(`“${name}” was changed or moved after you added it. Remove it, and add it again.`);
    });
    data.append("files", file, name);
  }
  return [(await post("/api/uploads", data)).id];
}

export const progressText = ({ message, done, total, seconds }) => message + (total ? `: ${done} of ${total}` : "") + (seconds ? ` (${seconds} s)` : "");
