// Keeps what was typed into a form until it has been sent: across a reload, another form, a change of language or signing in.
// It is kept for this tab and this account. A chosen file cannot be stored, so it lasts only as long as the document.

const touched = new WeakSet();
const chosenFiles = new Map();

const PREFIX = "unsent ";
const forms = () => document.querySelectorAll("main form[method=post]");
const keyOf = (form) => `${PREFIX}${document.body.dataset.owner} ${form.dataset.problem ?? document.body.dataset.address} ${form.getAttribute("action")}`;
const idOf = (field) => field.id || (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);
const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);
const fileInputs = (form) => [...form.querySelectorAll("input[type=file]")];
const lostTick = (input) => input.form.querySelector(`[data-lost=${input.name}] input`);

// The workspace keeps its own drafts.
function fieldsOf(form) {
  const fields = "input:not([type=hidden], [type=password], [type=file], [name=lost_file]), select, textarea";
  return form.dataset.problem ? [] : [...form.querySelectorAll(fields)].filter((field) => field.name);
}

function editedFields(form) {
  const differs = (field) => valueOf(field) !== (field.type === "checkbox" ? field.defaultChecked : field.defaultValue);
  return fieldsOf(form).filter((field) => "refused" in form.dataset || (touched.has(field) && differs(field)));
}

export const isEdited = (form) => editedFields(form).length > 0;
export const hasFiles = (root) => fileInputs(root).some((input) => input.files.length);

// With no name, the file is no longer asked for.
export function askAgain(input, name = "") {
  const tick = lostTick(input);
  Object.assign(tick, { checked: Boolean(name), value: `${input.name}:${name}` });
  tick.parentElement.hidden = !name;
  tick.parentElement.querySelector("b").textContent = name;
}

// A browser refuses to read a file that has changed since it was chosen.
export async function dropChangedFiles(form) {
  for (const input of fileInputs(form)) {
    const [file] = input.files;
    if (!file || (await file.slice(0, 1).arrayBuffer().catch(() => null))) continue;
    input.value = "";
    input.dispatchEvent(new Event("change", { bubbles: true }));
    askAgain(input, file.name);
  }
}

// What is kept of `sentForm` is forgotten on the next page, unless that is a refusal.
export function keep(sentForm) {
  for (const form of forms()) {
    const key = keyOf(form);
    const edited = editedFields(form);
    const files = {};
    for (const input of fileInputs(form)) {
      const tick = lostTick(input);
      const name = input.files[0]?.name ?? (tick.checked && tick.value.slice(input.name.length + 1));
      if (name) files[input.name] = name;
      chosenFiles.set(`${key} ${input.name}`, input.files);
    }
    const values = [...edited, ...form.querySelectorAll("[data-basis]")].map((field) => [idOf(field), valueOf(field)]);
    sessionStorage.removeItem(key);
    if (!edited.length && !Object.keys(files).length) continue;
    try {
      sessionStorage.setItem(key, JSON.stringify({ values: Object.fromEntries(values), files, sent: form === sentForm }));
    } catch {
      // With no room for one form, the others are still kept.
    }
  }
}

export function restore() {
  settleSent();
  for (const form of forms()) {
    const kept = JSON.parse(sessionStorage.getItem(keyOf(form)));
    if (!kept) continue;
    for (const input of fileInputs(form)) restoreFile(input, kept.files[input.name]);
    // A refused form has come back from the server, with what others have changed meanwhile.
    if (!("refused" in form.dataset)) restoreValues(form, kept.values);
  }
}

function settleSent() {
  const wentBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  for (const key of Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX))) {
    const kept = JSON.parse(sessionStorage.getItem(key));
    if (!kept.sent) continue;
    if (wentBack || document.getElementById("refusal")) sessionStorage.setItem(key, JSON.stringify({ ...kept, sent: false }));
    else sessionStorage.removeItem(key);
  }
}

function restoreFile(input, name) {
  const files = chosenFiles.get(`${keyOf(input.form)} ${input.name}`);
  if (!files?.length) return askAgain(input, name);
  input.files = files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
}

function restoreValues(form, values) {
  const edited = fieldsOf(form).filter((field) => idOf(field) in values);
  if (!edited.length) return;
  const fields = [...edited, ...form.querySelectorAll("[data-basis]")];
  const before = fields.map((field) => (field.type === "checkbox" ? field.defaultChecked : (field.defaultValue ?? field.value)));
  fields.forEach((field, index) => fill(field, values[idOf(field)] ?? before[index]));
  edited.forEach((field) => touched.add(field));
  const note = document.getElementById("restored").content.firstElementChild.cloneNode(true);
  note.querySelector("button").addEventListener("click", () => {
    fields.forEach((field, index) => fill(field, before[index]));
    edited.forEach((field) => touched.delete(field));
    note.remove();
  });
  form.prepend(note);
  form.closest("details:not(.menu)")?.setAttribute("open", "");
}

function fill(field, value) {
  field[field.type === "checkbox" ? "checked" : "value"] = value;
  field.dispatchEvent(new Event("change"));
}

document.addEventListener("input", ({ target }) => touched.add(target));
document.addEventListener("change", ({ target }) => target.type === "file" && askAgain(target));
