// The form beside a problem: its draft, files, keys, and links from errors to lines.
import { Drafts } from "./drafts.js";
import { askAgain } from "./unsent.js";

const MOST_BYTES_IN_THE_EDITOR = 500_000;

export function keepDraft(form) {
  const { source, filename, file } = form.elements;
  const tab = form.dataset.starterName;
  const starter = { name: tab, text: form.dataset.starter };
  const drafts = new Drafts(form.dataset.problem, document.body.dataset.owner);
  const tabs = [...form.querySelectorAll(".switch a")];
  const [attached, earlier, unkept] = ["#attached", "#earlier", "#unkept"].map((id) => form.querySelector(id));
  const shown = () => ({ name: filename.value, text: source.value });

  function load({ name, text }) {
    filename.value = source.dataset.editor = name;
    source.value = text;
    source.dispatchEvent(new Event("change"));
  }

  function storing(write) {
    try {
      write();
      unkept.hidden = true;
    } catch {
      unkept.hidden = false;
    }
    listEarlier();
    return unkept.hidden;
  }

  function save() {
    const { name, text } = shown();
    storing(() => drafts.save(tab, name === starter.name && text === starter.text ? null : { name, text }));
  }

  // The one way in which code is replaced. Whichever of the two gives way is kept.
  function offer(draft, question = draft.adopted ? form.dataset.adopt : form.dataset.replace.replace("%s", () => draft.name)) {
    const isAtStake = ![starter.text, draft.text, ""].includes(source.value);
    const agreed = !isAtStake || confirm(question);
    const displaced = agreed ? shown() : draft;
    const isKept = !isAtStake || displaced === starter || storing(() => drafts.shelve(tab, displaced));
    if (!agreed || (!isKept && !confirm(unkept.textContent))) return;
    load(draft);
    detach();
    save();
  }

  function offerUnder(link, draft) {
    if (!link || link.dataset.name === tab || !storing(() => drafts.send(link.dataset.name, draft))) return offer(draft);
    detach();
    // Until the other tab has opened, a button would send this one's code.
    form.ariaBusy = "true";
    location.assign(link.href);
  }

  function listEarlier() {
    const others = drafts.earlier(tab).filter((draft) => draft.text !== source.value);
    earlier.hidden = !others.length;
    if (earlier.open) earlier.lastElementChild.replaceChildren(...others.map(buttonFor));
  }

  // Drafts are told apart by their time, and by their first line that the editor does not have.
  function buttonFor(draft) {
    const known = new Set(source.value.split("\n"));
    const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const time = draft.at ? ` · ${new Date(draft.at).toLocaleString("sv").slice(0, 16)}` : "";
    const line = draft.text.split("\n").find((each) => each.trim() && !known.has(each)) ?? "";
    const button = element("button", { type: "button", className: "button quiet" });
    button.append(draft.name + time, element("code", { textContent: line.trim().slice(0, 80) }));
    button.addEventListener("click", () => {
      earlier.open = false;
      offerUnder(tabs.find((link) => link.dataset.name === draft.starter), draft);
    });
    return button;
  }

  function detach() {
    file.value = "";
    attached.hidden = true;
    askAgain(file);
  }

  // Text goes into the editor. A zip, or text in another encoding than UTF-8, is sent byte for byte.
  async function open(chosen) {
    attached.hidden = !chosen;
    if (!chosen) return;
    attached.querySelector("b").textContent = chosen.name;
    if (!/\.(py|cu|cpp)$/i.test(chosen.name) || chosen.size > MOST_BYTES_IN_THE_EDITOR) return;
    const text = (await chosen.text()).replace(/\r\n?/g, "\n");
    if (text.includes("\ufffd")) return;
    const fits = ({ dataset }) => dataset.signs && new RegExp(dataset.signs, "is").test(`${chosen.name}\n${text}`);
    detach();
    offerUnder(tabs.find(fits), { name: chosen.name, text });
  }

  function reveal(line) {
    const lines = source.value.split("\n");
    const end = lines.slice(0, line).join("\n").length;
    source.setSelectionRange(end - (lines[line - 1] ?? "").length, end);
    source.focus();
    source.dispatchEvent(new Event("reveal"));
  }

  // The page's address names this starter from here on, and not a submission that would replace the edits again.
  const address = tabs.find((link) => link.dataset.name === tab).getAttribute("href");
  const given = "given" in form.dataset && shown();
  document.body.dataset.address = address;
  document.querySelectorAll("[name=origin]").forEach((field) => (field.value = address));
  if (given) history.replaceState(null, "", address);

  load(drafts.current(tab) ?? starter);
  if (file.files.length) open(file.files[0]);
  for (const draft of [drafts.receive(tab), given].filter(Boolean)) offer(draft);
  listEarlier();

  for (const field of [source, filename]) field.addEventListener("input", save);
  filename.addEventListener("change", () => load(shown()));
  file.addEventListener("change", () => open(file.files[0]));
  file.classList.add("unseen");
  attached.querySelector("button").addEventListener("click", detach);
  earlier.addEventListener("toggle", listEarlier);
  form.querySelector("#reset").addEventListener("click", ({ currentTarget }) => offer(starter, currentTarget.dataset.confirm));

  form.addEventListener("click", (event) => {
    const link = event.target.closest("[data-line]");
    if (!link || link.dataset.file !== filename.value || !attached.hidden) return;
    event.preventDefault();
    reveal(Number(link.dataset.line));
  });
}

document.addEventListener("keydown", (event) => {
  const button = document.querySelector(`form.bench button[value=${event.shiftKey ? "test" : "ranked"}]`);
  if (!button || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (!event.repeat) button.click();
});

// Back can bring up the page as it was left for another starter.
addEventListener("pageshow", () => document.querySelector("form.bench")?.removeAttribute("aria-busy"));
