// Where the workspace keeps code. A draft is { name, text }, and belongs to a problem, a starter and an account.
//
//   draft/PROBLEM/STARTER/OWNER     the latest; and in sessionStorage this tab's own, which no other tab overwrites
//   incoming/PROBLEM/STARTER/OWNER  waits to be offered in its place
//   earlier/PROBLEM/OWNER           those that were replaced or turned down, the newest first
//
// A visitor's OWNER is empty.

const MOST_EARLIER = 20;
const MOST_EARLIER_LETTERS = 1_000_000;

const read = (key, storage = localStorage) => JSON.parse(storage.getItem(key));

function take(key) {
  const value = read(key);
  localStorage.removeItem(key);
  return value;
}

// Each method that writes throws if the browser has no room.
export class Drafts {
  constructor(problem, owner) {
    this.key = (kind, starter) => `${kind}/${problem}/${starter}/${owner}`;
    this.earlierKey = `earlier/${problem}/${owner}`;
  }

  current(starter) {
    const key = this.key("draft", starter);
    return read(key, key in sessionStorage ? sessionStorage : localStorage);
  }

  // Null is the starter code.
  save(starter, draft) {
    const key = this.key("draft", starter);
    const latest = localStorage.getItem(key);
    const saved = JSON.stringify(draft);
    if (latest && latest !== sessionStorage.getItem(key) && latest !== saved) this.shelve(starter, JSON.parse(latest));
    if (draft) localStorage.setItem(key, saved);
    else localStorage.removeItem(key);
    sessionStorage.setItem(key, saved);
  }

  // With what another tab has written since.
  earlier(starter) {
    const latest = read(this.key("draft", starter));
    return [...(latest ? [{ ...latest, starter }] : []), ...(read(this.earlierKey) ?? [])];
  }

  shelve(starter, { name, text, at = Date.now() }) {
    const others = (read(this.earlierKey) ?? []).filter((each) => each.text !== text);
    let room = MOST_EARLIER_LETTERS - text.length;
    const kept = others.slice(0, MOST_EARLIER - 1).filter((each) => (room -= each.text.length) > 0);
    localStorage.setItem(this.earlierKey, JSON.stringify([{ name, text, starter, at }, ...kept]));
  }

  send(starter, draft) {
    const waiting = this.receive(starter);
    if (waiting) this.shelve(starter, waiting);
    localStorage.setItem(this.key("incoming", starter), JSON.stringify(draft));
  }

  receive(starter) {
    return take(this.key("incoming", starter));
  }
}

// On the first page after signing in, whichever that is, so that nothing is left for the next account.
export function adoptVisitorsDrafts(owner) {
  if (!owner) return;
  const isVisitors = (key) => /^(draft|incoming|earlier)\/.*\/$/.test(key);
  for (const key of Object.keys(localStorage).filter(isVisitors)) {
    const [kind, problem, starter] = key.split("/");
    const drafts = new Drafts(problem, owner);
    if (kind === "earlier") take(key).reverse().forEach((draft) => drafts.shelve(draft.starter, draft));
    else drafts.send(starter, { ...take(key), adopted: true });
  }
  Object.keys(sessionStorage).filter(isVisitors).forEach((key) => sessionStorage.removeItem(key));
}
