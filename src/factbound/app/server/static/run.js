// One run, in whichever state it is. All of that lives on the server, so a reload loses nothing.
import { Unreachable, get, post, request, runPath, stream } from "./api.js";
import { attempt, button, facts, fill, h, notice, runBadge, when } from "./dom.js";
import { sourceList } from "./evidence.js";
import { planEditor } from "./plan.js";
import { progressBoard } from "./progress.js";
import { reportView } from "./report.js";

const RETRY_MS = 2000;
const STOPPED = {
  failed: "Once the cause is mended, resume the run. No finished step is repeated.",
  cancelled: "You cancelled this run. It can go on from where it stopped.",
  interrupted: "This run was cut off before it finished. It can go on from where it stopped.",
};

export async function runView(id, signal) {
  const view = h(".view"), path = runPath(id);
  let resumed = false;

  function draw(run) {
    const stuck = resumed && (run.state === "failed" || (run.state === "finished" && run.resumable));
    const output = h(".output", {}, stuck && notice("It was resumed just now, and stopped again. Mend the cause first.", "amber"));
    const act = (action, body, where = output) => attempt(view, where, async () => {
      await post(`${path}/${action}`, body);
      resumed = action === "resume";
      if (action !== "cancel") draw(await get(path, signal)); // a cancelled run's stream ends, and that redraws it
    });
    const remove = button("Delete", () => confirm("Delete this run, with its report and uploads?") && attempt(view, output, async () => {
      await request("DELETE", path);
      location.hash = "#/";
    }), ".danger");
    const anew = h("a", { href: "#/" }, "Change the files or the question");
    const page = (...content) => fill(view, h(".page", {},
      h(".standing", {}, runBadge(run), facts(when(run.created), run.topic && "Adding a section")),
      h("h1.asked", { dir: "auto" }, run.question), sourceList(run), content,
    ));

    document.title = `${run.title} · Factbound`;
    scrollTo(0, 0);
    if (run.state === "finished") fill(view, reportView(run, signal, { act, remove, output, reload: async () => draw(await get(path, signal)) }));
    else if (run.state === "review") page(planEditor(run, output, (plan) => act("approve", { plan }), remove));
    else if (run.state in STOPPED) {
      page(
        run.error && notice(run.error), h("p.lead", {}, STOPPED[run.state]),
        h(".actions", {}, button("Resume", () => act("resume"), ".primary"), anew, remove), output,
      );
    } else {
      const board = progressBoard(run, signal);
      const hint = h("p.hint", {}, "You can close this tab: the run goes on.");
      page(board.element, output, h(".actions.sticky", {}, button("Cancel", () => act("cancel")), hint));
      watch(board, output);
    }
  }

  async function watch(board, output) {
    try {
      await stream("GET", `${path}/events`, null, signal, (event) => {
        if (event.kind !== "waiting") view.querySelector(".standing > .grey")?.replaceWith(runBadge({ state: "running" }));
        board.show(event);
      });
    } catch {
      // Whatever ended the stream, the run's own state says what to show.
    }
    while (!signal.aborted) {
      try {
        return draw(await get(path, signal));
      } catch (error) {
        view.querySelector(".standing > .badge")?.replaceWith(runBadge({ state: "unknown" }));
        view.querySelectorAll(".working, .actions.sticky, .board .badge.blue").forEach((each) => each.remove());
        if (!(error instanceof Unreachable)) return fill(output, notice(error.message));
        fill(output, notice(`${error.message} If it stopped, so did this run: start it again, and you can resume the run here.`));
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  draw(await get(path, signal));
  return view;
}
