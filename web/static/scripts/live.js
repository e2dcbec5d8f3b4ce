// Keeps parts of a page fresh. An element with an id and data-live (seconds) is fetched again, from data-source or else
// from the page's own address, until the server sends it without data-live. With data-events it is not polled: the
// server pushes its part that has data-pushed, and says when to fetch the whole again.
import { isEdited } from "./unsent.js";

const timers = new Map();
const streams = new Map();
const overdue = new WeakSet();
const lastSent = new WeakMap();

const parse = (html) => new DOMParser().parseFromString(html, "text/html");

export async function fetchPage(address, options) {
  const response = await fetch(address, options);
  return parse(await response.text());
}

export function follow(region) {
  if (region.dataset.events && !document.hidden) listen(region);
  else refreshAfter(region, region.dataset.live);
}

function stop(region) {
  clearTimeout(timers.get(region.id));
  timers.delete(region.id);
  streams.get(region.id)?.close();
  streams.delete(region.id);
}

function refreshAfter(region, seconds) {
  stop(region);
  if (seconds !== undefined) timers.set(region.id, setTimeout(() => refresh(region), seconds * 1000));
}

function listen(region) {
  stop(region);
  const stream = new EventSource(region.dataset.events);
  streams.set(region.id, stream);
  stream.addEventListener("message", ({ data }) => {
    const [page, part] = [parse(data), region.querySelector("[data-pushed]")];
    if (!region.dataset.source) document.title = page.title;
    if (part.innerHTML.trim() !== page.body.innerHTML.trim()) part.replaceChildren(...page.body.childNodes);
  });
  stream.addEventListener("ended", () => refreshAfter(region, 0));
  stream.addEventListener("error", () => refreshAfter(region, region.dataset.live));
}

// A browser opens only six connections to a site, so tabs in the background must keep none. They fetch nothing either,
// and so catch up as soon as they are shown again.
document.addEventListener("visibilitychange", () => {
  for (const region of document.querySelectorAll("[data-live]")) {
    if (region.dataset.events) follow(region);
    else if (overdue.delete(region)) refreshAfter(region, 0);
  }
});

// The element itself stays, so that a screen reader announces what changed in it.
export function replace(region, fresh) {
  for (const key of ["live", "source", "events"]) {
    if (fresh.dataset[key]) region.dataset[key] = fresh.dataset[key];
    else delete region.dataset[key];
  }
  // A form's id is new in every answer.
  const sent = fresh.innerHTML.replace(/name="form_id" value="\w+"/g, "");
  if (lastSent.get(region) !== sent) {
    lastSent.set(region, sent);
    keepingPlace(region, () => {
      for (const form of editedForms(region)) twinOf(form, fresh).replaceWith(form);
      region.replaceChildren(...fresh.childNodes);
    });
  }
  follow(region);
}

async function refresh(region) {
  if (!region.isConnected) return;
  const timer = timers.get(region.id);
  if (document.hidden) overdue.add(region);
  else if (!isInUse(region)) {
    // A server that is restarting is simply asked again.
    const page = await fetchPage(region.dataset.source ?? document.body.dataset.address).catch(() => null);
    if (timers.get(region.id) !== timer) return;
    const fresh = page?.getElementById(region.id);
    if (fresh && !isInUse(region) && editedForms(region).every((form) => twinOf(form, fresh))) {
      if (!region.dataset.source) document.title = page.title;
      return replace(region, fresh);
    }
  }
  refreshAfter(region, region.dataset.live);
}

// Moving a field would end a word that an input method is composing, or close a list.
const isInUse = (region) => region.querySelector(":is(input:not([type=checkbox]), select, textarea):focus");

// A form that has been edited stays as it is, and all around it is refreshed.
const editedForms = (region) => [...region.querySelectorAll("form[method=post]")].filter(isEdited);
const twinOf = (form, root) => root.querySelector(`form[action="${CSS.escape(form.getAttribute("action"))}"]`);

function keepingPlace(region, change) {
  const all = (selector) => [...region.querySelectorAll(selector)];
  const focusable = "a, button, input, summary, [tabindex]";
  const focused = all(focusable).indexOf(document.activeElement);
  const scrolled = all(".scroll").map((each) => each.scrollLeft);
  const opened = all("details").map((each) => each.open);
  change();
  all("details").forEach((each, index) => (each.open ||= opened[index] || editedForms(each).length > 0));
  all(".scroll").forEach((each, index) => (each.scrollLeft = scrolled[index] ?? 0));
  all(focusable)[focused]?.focus({ preventScroll: true });
}
