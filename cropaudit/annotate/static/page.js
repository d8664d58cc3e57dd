"use strict";

const form = document.getElementById("step");
const message = document.getElementById("message");
const pictures = [...document.querySelectorAll(".stage img")];
const DOUBLE_CLICK_MS = 500;

// The second half of a double click would press whatever this page has where the last one had its button.
setTimeout(() => form.classList.remove("fresh"), DOUBLE_CLICK_MS - performance.now());

// On a phone it lies at the foot of the screen, and would open below that.
const removal = document.querySelector("footer details");
removal?.addEventListener("toggle", () => removal.open && removal.scrollIntoView({ block: "end" }));

const missing = document.getElementById("missing");
const failed = () => pictures.filter((picture) => picture.complete && !picture.naturalWidth);
const checkPictures = () => (missing.hidden = !failed().length);
for (const picture of pictures) picture.onload = picture.onerror = checkPictures;
if (missing) {
  checkPictures();
  missing.querySelector("button").onclick = () => {
    message.textContent = "";
    for (const picture of failed()) picture.src = picture.getAttribute("src");
  };
}

/** Two marks on a track. Neither exists until the person places it, so that no starting value draws them. */
class RangeSlider {
  constructor(root) {
    this.root = root;
    this.track = root.querySelector(".track");
    this.marks = [...root.querySelectorAll(".mark")];
    this.swatches = [...root.querySelectorAll(".swatch")].map((swatch) => Number(swatch.dataset.position));
    this.fields = [form.elements.lower, form.elements.upper];
    this.values = this.fields.filter((field) => field.value !== "").map((field) => Number(field.value));
    this.active = Math.max(this.values.length - 1, 0);
    this.marks.forEach((mark, index) => mark.addEventListener("focus", () => (this.active = index)));
    this.track.addEventListener("pointerdown", (event) => this.press(event));
    this.track.addEventListener("pointermove", (event) => {
      if (this.track.hasPointerCapture(event.pointerId)) this.place(this.position(event));
    });
    this.draw();
  }

  position(event) {
    const box = this.track.getBoundingClientRect();
    return (event.clientX - box.left) / box.width;
  }

  press(event) {
    if (event.button !== 0) return;
    event.preventDefault();
    const at = this.position(event);
    const distances = this.values.map((value) => Math.abs(value - at));
    this.active = distances.length < 2 ? distances.length : Number(distances[1] < distances[0]);
    this.track.setPointerCapture(event.pointerId);
    this.place(at);
  }

  place(value) {
    this.values[this.active] = Math.round(Math.min(Math.max(value, 0), 1) * 1e4) / 1e4;
    message.textContent = "";
    this.draw();
    this.marks[this.active].focus({ preventScroll: true });
  }

  /** Whether the key meant something here. */
  key(event) {
    const step = event.shiftKey ? 0.05 : 0.01;
    const now = this.values[this.active] ?? 0.5;
    const moves = { ArrowLeft: now - step, ArrowRight: now + step };
    if (this.marks.includes(event.target)) {
      Object.assign(moves, { ArrowDown: now - step, ArrowUp: now + step, Home: 0, End: 1 });
    }
    const target = moves[event.key] ?? this.swatches["1234567890".indexOf(event.key)];
    if (target !== undefined) {
      this.place(target);
    } else if (event.key === "Enter" && this.values.length === 1) {
      this.active = 1;
      this.place(now);
    } else if (event.key === "Escape") {
      [this.values, this.active] = [[], 0];
      this.draw();
    } else {
      return false;
    }
    return true;
  }

  draw() {
    const { left, right } = this.root.dataset;
    const sorted = [...this.values].sort((a, b) => a - b);
    this.marks.forEach((mark, index) => {
      const percent = (this.values[index] ?? 0) * 100;
      mark.hidden = index >= this.values.length;
      mark.style.left = `${percent}%`;
      mark.setAttribute("aria-valuenow", percent.toFixed(0));
      mark.setAttribute("aria-valuetext", `${percent.toFixed(0)}% of the way from ${left} to ${right}`);
      this.fields[index].value = sorted[index] ?? "";
    });
    const band = this.root.querySelector(".band");
    band.hidden = sorted.length < 2;
    band.style.left = `${sorted[0] * 100}%`;
    band.style.width = `${(sorted[1] - sorted[0]) * 100}%`;
    const prompts = [`Mark the ${left} end`, `Now the ${right} end`, "Drag a mark to adjust"];
    this.root.querySelector(".prompt").textContent = prompts[sorted.length];
  }
}

const sliderRoot = document.querySelector(".slider");
const slider = sliderRoot && new RangeSlider(sliderRoot);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  if (event.key === "Enter" && (event.repeat || event.target.matches("button, summary"))) return;
  if (slider?.key(event)) return event.preventDefault();
  const button = [...form.querySelectorAll("[aria-keyshortcuts]")].find(
    (candidate) => candidate.getAttribute("aria-keyshortcuts").toLowerCase() === event.key.toLowerCase(),
  );
  if (button && !event.repeat) {
    event.preventDefault();
    button.click();
  }
});

// Enter in a field would press the form's first button, which may be Undo.
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input")) {
    event.preventDefault();
    form.querySelector("button.main").click();
  }
});

// The page moves on only once the server has the answer. Until then the marks stay where they are.
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  const judges = ["mark", "same", "different"].includes(event.submitter.value);
  if (judges && !pictures.every((picture) => picture.complete && picture.naturalWidth)) {
    message.textContent = "Not saved: the picture has not loaded.";
    return;
  }
  form.ariaBusy = "true";
  const entered = () => `${new URLSearchParams(new FormData(form))}&action=${event.submitter.value}`;
  let problem = "Not saved: the server did not answer. Your marks are still here, so try again in a moment.";
  try {
    let sent, response;
    // A mark that is moved while a slow save is under way is saved too.
    do {
      sent = entered();
      response = await fetch("./", { method: "POST", body: new URLSearchParams(sent), redirect: "manual" });
    } while (response.type === "opaqueredirect" && sent !== entered());
    if (response.type === "opaqueredirect") return location.replace("./");
    if (response.headers.get("Content-Type").startsWith("text/plain")) problem = await response.text();
  } catch {
    // The first wording stands.
  }
  form.ariaBusy = "false";
  if (message) message.textContent = problem;
});
