// Every page works without this script. It only updates a run's progress, and scrolls a wide graph to its root.
const panel = document.querySelector("[data-progress]");

async function follow() {
  const text = panel.querySelector("[role=status]");
  try {
    const response = await fetch(panel.dataset.progress);
    const run = response.redirected ? {} : await response.json();
    if (run.status !== "running") return location.reload();
    const count = run.planned ? `: ${run.done.toLocaleString("en")} of ${run.planned.toLocaleString("en")} assets` : "";
    text.textContent = run.step[0].toUpperCase() + run.step.slice(1) + count;
    if (run.planned) Object.assign(panel.querySelector("progress"), { max: run.planned, value: run.done });
  } catch {
    text.textContent = "The service does not answer. Trying again.";
  }
  setTimeout(follow, 700);
}

if (panel) follow();

const root = document.querySelector(".graph .root");
if (root) {
  const frame = root.closest(".graph");
  const [inner, outer] = [root, frame].map((element) => element.getBoundingClientRect());
  frame.scrollBy(inner.x - outer.x - (outer.width - inner.width) / 2, inner.y - outer.y - (outer.height - inner.height) / 2);
}
