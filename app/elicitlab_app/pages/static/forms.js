// Sends the forms marked `data-keep` in the background, so that no failure loses what was entered.
function showFault() {
  const field = document.querySelector(".faulty :is(input, select, textarea)");
  (field ?? document.querySelector("form .refusal:not([hidden])"))?.scrollIntoView({ block: "center" });
  field?.focus();
}

function warn(form, template, text = "") {
  const warning = document.getElementById(template).content.firstElementChild.cloneNode(true);
  warning.append(text);
  form.querySelector(".warning")?.remove();
  form.querySelector(".actions").before(warning);
  warning.scrollIntoView({ block: "nearest" });
}

async function send(form, button) {
  const fields = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const { reply, page } = await fetchPage(form.action, { method: "POST", body });
  const fresh = page.querySelector("form[data-keep]");
  if (page.querySelector("[name=token]")) return warn(form, "signed-out");
  if (reply.redirected) return location.assign(reply.url);
  if (!fresh) return warn(form, "failed", page.querySelector(".refusal")?.textContent ?? `The server answered ${reply.status}.`);
  for (const file of form.querySelectorAll("[type=file]")) fresh.elements[file.name].replaceWith(file);
  document.querySelector("main").replaceWith(page.querySelector("main"));
  showFault();
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-keep]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await send(form, event.submitter).catch(() => warn(form, "failed", "The service cannot be reached. Try again."));
  form.ariaBusy = null;
});

// Fetches the parts of a form that depend on its dataset.
addEventListener("change", async ({ target }) => {
  if (!target.matches("[name=dataset]")) return;
  const query = new URLSearchParams({ dataset: target.value, question: target.form.elements.question?.value ?? "" });
  const { page } = await fetchPage(`${target.form.action}?${query}`);
  for (const part of page.querySelectorAll("[data-follows-dataset]")) update(document.getElementById(part.id), part);
});

// A comparison takes two runs.
for (const button of document.querySelectorAll("#compare")) {
  const count = () => (button.disabled = button.form.querySelectorAll(":checked").length !== 2);
  for (const type of ["pageshow", "change"]) addEventListener(type, count);
}

showFault();

