// The server draws everything. This sends it the form and the files, and puts its answers in place.
const form = document.querySelector("form");
const results = document.querySelector("#results");
const screenName = document.body.dataset.screen;
const chosen = () => new URLSearchParams(new FormData(form));
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
const say = (text) => (document.querySelector("#status").textContent = text);

function complain(problems, where = "#problems") {
  const shown = problems.slice(0, 5).concat(problems.length > 5 ? [`And ${problems.length - 5} more.`] : []);
  const place = document.querySelector(where);
  if (place.textContent === shown.join("")) return;
  place.replaceChildren(...shown.map((textContent) => Object.assign(document.createElement("p"), { textContent })));
}

async function ask(address, body) {
  const response = await fetch(address, body === undefined ? {} : { method: "POST", body }).catch(() => {
    throw new Error("cropaudit app does not answer. If it was stopped, start it again and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
const text = async (address, body) => (await ask(address, body)).text();

// One request at a time. Whatever changes meanwhile is asked for once, afterwards.
let busy = false;
let changed = false;
async function refresh() {
  changed = true;
  if (busy) return;
  results.ariaBusy = busy = true;
  while (changed) {
    changed = false;
    try {
      (screenName === "audits" ? showRuns : showCrops)(await text(`${form.dataset.results}?${chosen()}`));
      complain([], "#trouble");
    } catch (error) {
      if (screenName !== "audits") results.replaceChildren(); // Old crops would pass for the new choice's.
      complain([error.message], "#trouble");
    }
  }
  results.ariaBusy = busy = false;
}

function showCrops(html) {
  const focused = results.contains(document.activeElement) && document.activeElement.id;
  results.innerHTML = html;
  if (focused) document.getElementById(focused)?.focus();
  say(results.querySelector("[data-summary]").textContent);
}

// A card is replaced only when its state changes, so that progress disturbs neither focus nor a selection.
let timer;
function showRuns(html) {
  const cards = [...parsed(html).body.children];
  const first = !results.querySelector("[data-state]");
  for (const old of [...results.children]) if (!cards.some((card) => card.id === old.id)) old.remove();
  for (const card of cards.reverse()) {
    const old = document.getElementById(card.id);
    if (old && old.dataset.state === card.dataset.state) {
      old.querySelector(".progress")?.replaceWith(card.querySelector(".progress"));
      continue;
    }
    const focused = old?.contains(document.activeElement);
    old ? old.replaceWith(card) : results.prepend(card);
    if (focused) (card.querySelector(".actions > *") ?? card).focus();
    if (!first && card.dataset.summary) say(card.dataset.summary);
  }
  clearTimeout(timer);
  if (results.querySelector("[data-state^=running]")) timer = setTimeout(refresh, 1000);
}

function update() {
  for (const slider of form.querySelectorAll("[type=range]")) {
    const step = slider.valueAsNumber;
    slider.ariaValueText = step ? `${Math.abs(step)} L* ${step > 0 ? "lighter" : "darker"}` : "unchanged";
    document.getElementById(`${slider.id}-shown`).textContent = slider.ariaValueText;
  }
  const designs = form.querySelector("#designs");
  if (designs) designs.hidden = chosen().get("pictures").includes("/");
  history.replaceState(null, "", `?${chosen()}`);
}

async function redrawChoices(changes) {
  const query = new URLSearchParams([...chosen()].filter(([key]) => !(key in changes)).concat(Object.entries(changes)));
  document.querySelector("#choices").replaceWith(parsed(await text(`?${query}`)).querySelector("#choices"));
  update();
  await refresh();
}

// Each file is sent alone, so a wrong one costs nothing else.
async function send(files, address, problems) {
  const answers = [];
  for (const [number, [name, file]] of files.entries()) {
    document.querySelector("#sending").textContent = `Reading ${number + 1} of ${files.length}…`;
    try {
      if (file.size > form.dataset.bytes) throw new Error(`${name} ${form.dataset.tooLarge}`);
      answers.push(await text(`${address}name=${encodeURIComponent(name)}`, file));
    } catch (error) {
      problems.push(error.message);
    }
  }
  document.querySelector("#sending").textContent = `Added ${answers.length} of ${files.length}.`;
  return answers;
}

let turn = 0;
async function take(all) {
  const files = all.filter(([name]) => !/(^|\/)\./.test(name));
  const problems = [];
  const changes = {};
  if (!files.length) throw new Error("There are no files in that.");
  if (files.length > form.dataset.files) throw new Error(`That is over the limit of ${form.dataset.files} files. Audit so large a folder with: cropaudit run --library FOLDER`);
  if (screenName === "audits") {
    const top = files[0][0].split("/")[0];
    const whole = files.every(([name]) => name.startsWith(`${top}/`));
    const folder = await text(`folders?name=${whole ? encodeURIComponent(top) : ""}`, "");
    const within = files.map(([name, file]) => [whole ? name.slice(top.length + 1) : name, file]);
    if ((await send(within, `folders/${encodeURIComponent(folder)}?`, problems)).length) changes.pictures = `dropped/${folder}`;
  } else if (screenName === "portraits") {
    for (const key of (await send(files, "pictures?portrait&", problems)).slice(0, 2)) {
      const label = "AB"[turn++ % 2];
      Object.assign(changes, { [label]: key, [`skin${label}`]: 0 });
    }
  } else {
    const [key] = await send(files, "pictures?", problems);
    if (key) changes.picture = key;
  }
  complain(problems);
  await redrawChoices(changes);
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((done, failed) => entry.file(done, failed))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((done, failed) => reader.readEntries(done, failed))).length; )
    for (const each of batch) found.push(await filesIn(each));
  return found.flat();
}

function on(target, type, handle, where) {
  target.addEventListener(type, async (event) => {
    try {
      await handle(event);
    } catch (error) {
      complain([error.message], where);
    }
  });
}

on(form, "input", async ({ target }) => {
  if (target.type === "file") {
    const files = [...target.files].map((file) => [file.webkitRelativePath || file.name, file]);
    target.value = "";
    return take(files);
  }
  update();
  if (screenName !== "audits") await refresh();
});
on(form, "click", async ({ target }) => {
  if (target.id !== "clear") return;
  await ask("clear", "");
  await redrawChoices({});
  form.querySelector("[type=file]").focus();
});
on(form, "submit", async (event) => {
  event.preventDefault();
  if (screenName !== "audits") return;
  await ask("runs", chosen());
  complain([], "#refusal");
  await refresh();
  results.querySelector("[data-state]").focus();
}, "#refusal");
on(document, "dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
on(document, "dragleave", () => document.body.classList.remove("dragging"));
on(document, "drop", async (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  await take((await Promise.all(found.map(([entry, file]) => (entry ? filesIn(entry) : [[file.name, file]])))).flat());
});
on(results, "click", async ({ target }) => {
  const { post, save } = target.dataset;
  if (!post || target.ariaDisabled) return;
  const label = target.textContent;
  const card = target.closest("[data-state]");
  target.ariaDisabled = true;
  say((target.textContent = target.dataset.wait));
  try {
    const response = await ask(post, "");
    if (save) {
      const href = URL.createObjectURL(await response.blob());
      Object.assign(document.createElement("a"), { href, download: save }).click();
      say(`Downloaded ${save}.`);
    }
    card.querySelector("[role=alert]").textContent = "";
  } catch (error) {
    card.querySelector("[role=alert]").textContent = error.message;
  }
  Object.assign(target, { textContent: label, ariaDisabled: null });
  await refresh();
});

update();
refresh();
