// Sends a form without leaving the page: to show the answer beside it, or because leaving would lose a chosen file.
import { replace } from "./live.js";
import { dropChangedFiles, hasFiles, keep } from "./unsent.js";

// The form that the browser is leaving the page with.
let sentForm = null;

async function post(form, button) {
  form.ariaBusy = "true";
  try {
    await dropChangedFiles(form);
    const body = new FormData(form, button);
    if (button?.dataset.into) body.set("into", button.dataset.into);
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    // A body over the limit is refused before it reaches the pages.
    if (response.status === 413 && response.headers.get("Content-Type") === "application/json") {
      return { fault: (await response.json()).detail };
    }
    return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
  } catch {
    return {};
  } finally {
    form.ariaBusy = null;
  }
}

// A button with data-into has the answer fill the element of that id.
async function sendInto(form, button) {
  const region = document.getElementById(button.dataset.into);
  const { page, fault } = await post(form, button);
  const fresh = page?.getElementById("refusal") ?? page?.getElementById(region.id);
  replace(region, fresh ?? faultOf(fault ?? document.body.dataset.unreachable));
  region.hidden = false;
  region.scrollIntoView({ block: "nearest" });
  if (!fresh) return;
  // Only a sending that had no answer is repeated under the same key.
  if (form.elements.key) form.elements.key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  // Another tab may have signed in again.
  form.elements.form_token.value = (page.querySelector("[name=form_token]") ?? form.elements.form_token).value;
}

function faultOf(text) {
  const fresh = document.createElement("div");
  fresh.append(Object.assign(document.createElement("p"), { className: "bad", textContent: text }));
  return fresh;
}

async function sendAndStay(form, button) {
  const { response, page, fault } = await post(form, button);
  if (!page?.getElementById("main")) return alert(fault ?? document.body.dataset.unreachable);
  const isTaken = response.ok && form.closest("main");
  if (isTaken && response.redirected) {
    sentForm = form;
    return location.assign(response.url);
  }
  keep(isTaken ? form : null);
  document.title = page.title;
  document.documentElement.lang = page.documentElement.lang;
  document.documentElement.dataset.theme = page.documentElement.dataset.theme;
  document.body.replaceWith(page.body);
  document.dispatchEvent(new Event("swap"));
  scrollTo(0, 0);
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.ariaBusy || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return event.preventDefault();
  const losesFiles = hasFiles(form.getAttribute("action") === "/preferences" ? document : form);
  if (!button?.dataset.into && !losesFiles) {
    sentForm = form;
    return;
  }
  event.preventDefault();
  (button?.dataset.into ? sendInto : sendAndStay)(form, button);
});

// A quick server has answered before the second click of a double click, which would then be a new sending.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

// The browser may have been stopped on its way.
document.addEventListener("input", () => (sentForm = null));
addEventListener("pagehide", () => keep(sentForm));

// The server would cut off a file that is too large, and the form with it.
document.addEventListener("change", ({ target: input }) => {
  if (!input.dataset.maxBytes) return;
  const tooLarge = input.files[0]?.size > input.dataset.maxBytes;
  if (tooLarge) {
    alert(input.dataset.tooLarge);
    input.value = "";
  }
}, { capture: true });
