// Keys, and what htmx should do when a request goes wrong. Every page also works without this.
"use strict";

const address = new URL(location.href);
if (address.searchParams.has("apikey")) {
  address.searchParams.delete("apikey");
  history.replaceState(null, "", address);
}

function trouble(words) {
  const notice = document.getElementById("trouble");
  notice.textContent = words;
  notice.hidden = !words;
}

const isPoll = (ctx) => ctx.sourceElement.id === "live";
let isLeaving = false;

document.addEventListener("htmx:before:request", (event) => {
  const { ctx } = event.detail;
  const hasEnded = !ctx.sourceElement.hasAttribute("hx-get"); // its timer outlives the attribute
  if (isPoll(ctx) && (document.hidden || isLeaving || hasEnded)) event.preventDefault();
});

// A screen reader says nothing of a status that arrives whole, only of one whose text changes.
document.addEventListener("htmx:finally:request", (event) => {
  if (isPoll(event.detail.ctx)) return;
  document.getElementById("said").textContent = document.querySelector("main [role=status]")?.textContent ?? "";
});

document.addEventListener("htmx:after:request", (event) => {
  const { ctx } = event.detail;
  if (ctx.response.status === 401) return event.preventDefault(), location.reload();
  const reply = new DOMParser().parseFromString(ctx.response.status < 400 ? "" : ctx.text, "text/html");
  const isLost = ctx.response.status >= 400 && !(ctx.select && reply.querySelector(ctx.select));
  trouble(isLost ? reply.getElementById("failure")?.textContent ?? `Stook answered ${ctx.response.status}.` : "");
  if (isLost || (isPoll(ctx) && isLeaving)) event.preventDefault();
});

document.addEventListener("htmx:error", () => {
  if (!isLeaving) trouble("Stook does not answer, so this page may be out of date. Check that it is running.");
});

// An action may take a while, and a second press must not repeat it.
document.addEventListener("submit", (event) => {
  if (!event.target.matches(".action")) return;
  if (isLeaving) return event.preventDefault();
  isLeaving = true;
  event.submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

document.addEventListener("focusin", (event) => {
  const match = event.target.closest?.(".match");
  if (match) document.querySelector("[name=place]").value = [...document.querySelectorAll(".match")].indexOf(match);
});

document.addEventListener("keydown", (event) => {
  const isRun = event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea");
  if (isRun) return event.target.form.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  const matches = [...document.querySelectorAll(".match")];
  const match = event.target.closest(".match");
  const step = { j: 1, k: -1 }[event.key];
  if (step && matches.length) {
    const next = match ? matches[matches.indexOf(match) + step] : matches[0];
    return next ? next.focus() : document.querySelector(`[rel=${step > 0 ? "next" : "prev"}]`)?.focus();
  }
  // A pair's keys act only on the pair that has the focus, and a key held down decides only once.
  const pressed = [...document.querySelectorAll("[data-key]")].find(
    (each) => each.dataset.key === event.key && [null, match].includes(each.closest(".match")),
  );
  if (pressed && !event.repeat) {
    event.preventDefault();
    pressed.matches("input") ? pressed.focus() : pressed.click();
  }
});
