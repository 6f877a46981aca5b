// Every page works without this script. It only updates the progress of long work, and scrolls a wide graph.
const panel = document.querySelector("[data-progress]");

async function follow() {
  const text = panel.querySelector("[role=status]");
  try {
    const response = await fetch(panel.dataset.progress);
    const status = response.redirected || response.status === 404 ? {} : await response.json();
    if (!status.is_running) return location.reload();
    if (text.textContent !== status.text) text.textContent = status.text;
    if (status.planned) Object.assign(panel.querySelector("progress"), { max: status.planned, value: status.done });
  } catch {
    text.textContent = "The service does not answer. Trying again.";
  }
  setTimeout(follow, 700);
}

if (panel) follow();

const box = document.querySelector(`.graph [id="${CSS.escape(location.hash.slice(1))}"]`) ?? document.querySelector(".graph .root");
if (box) {
  const frame = box.closest(".graph");
  const [inner, outer] = [box, frame].map((element) => element.getBoundingClientRect());
  const spareHeight = Math.max(outer.height - inner.height, 0);
  frame.scrollBy(inner.x - outer.x - (outer.width - inner.width) / 2, inner.y - outer.y - spareHeight / 2);
}
