// What every page gains from a script. Each page works without it.
import { adoptVisitorsDrafts } from "./drafts.js";
import { follow } from "./live.js";
import "./sending.js";
import { restore } from "./unsent.js";
import { keepDraft } from "./workspace.js";

const all = (selector) => document.querySelectorAll(selector);

// The server writes times in the zone that this cookie names. Only a first visit needs them rewritten here.
function useOwnZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zone === document.body.dataset.zone) return;
  document.cookie = `kj_zone=${encodeURIComponent(zone)}; path=/; max-age=31536000; samesite=lax`;
  for (const time of all("time")) time.textContent = new Date(time.dateTime).toLocaleString("sv").slice(0, 16);
  document.getElementById("zone").textContent = zone;
}

// A countdown starts from the server's figure, since the reader's clock may be wrong.
const deadlines = new WeakMap();

function tick() {
  for (const countdown of all("[data-seconds]")) {
    if (!deadlines.has(countdown)) deadlines.set(countdown, Date.now() + countdown.dataset.seconds * 1000);
    const seconds = Math.max(0, Math.ceil((deadlines.get(countdown) - Date.now()) / 1000));
    const [days, clock] = countdown.children;
    days.hidden = seconds < 86400;
    days.firstElementChild.textContent = Math.floor(seconds / 86400);
    clock.textContent = new Date(seconds * 1000).toISOString().slice(11, 19);
  }
}

document.addEventListener("click", ({ target }) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
  const button = target.closest("[data-copy]");
  if (!button) return;
  getSelection().selectAllChildren(document.getElementById(button.dataset.copy));
  // navigator.clipboard exists only over HTTPS, which a contest on a closed network seldom has.
  if (document.execCommand("copy")) button.textContent = button.dataset.copied;
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.firstElementChild.focus();
});

function start() {
  useOwnZone();
  tick();
  all("[data-live]").forEach(follow);
  all("[data-needs-script]").forEach((each) => (each.hidden = false));
  all(".tabs [aria-current]").forEach((tab) => (tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 2));
  adoptVisitorsDrafts(document.body.dataset.owner);
  restore();
  all("form.bench").forEach(keepDraft);
}

start();
setInterval(tick, 250);
// The page's body has been replaced by another.
document.addEventListener("swap", start);
