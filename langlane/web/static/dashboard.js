"use strict";

const REFRESH_MS = 10000;

for (const part of document.querySelectorAll("[data-needs-script]")) part.hidden = false;

for (const select of document.querySelectorAll("[data-submits]")) {
  select.addEventListener("change", () => {
    select.form.submit();
    // This page may stay, or come back from the browser's cache, and its buttons act as before.
    select.form.reset();
  });
  addEventListener("pageshow", () => select.form.reset());
}

// The second click of a double click would send the form again, or hit the next page's button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

if (document.querySelector("main[data-refresh]")) {
  setInterval(async () => {
    if (document.hidden || !getSelection().isCollapsed) return;
    const answer = await fetch(location.href);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const fresh = page.querySelector("main[data-refresh]");
    if (fresh) document.querySelector("main").replaceWith(fresh);
    else location.reload();
  }, REFRESH_MS);
}

const labelling = document.getElementById("labelling");
if (labelling) {
  const filter = document.getElementById("filter");
  const choices = [...labelling.querySelectorAll(".choices li")];
  const shown = () => choices.filter((choice) => !choice.hidden);
  const pick = (choice) => choice?.querySelector("[name=label]").click();

  const narrow = () => {
    for (const choice of choices) {
      choice.querySelector("kbd").textContent = "";
      choice.hidden = !choice.textContent.toLowerCase().includes(filter.value.toLowerCase());
    }
    shown().slice(0, 9).forEach((choice, place) => {
      choice.querySelector("kbd").textContent = place + 1;
    });
  };
  filter.addEventListener("input", narrow);
  narrow();

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
    const save = document.getElementById("save");
    const isEnter = event.key === "Enter" && event.target.matches("input");
    if (!isEnter && !/^[1-9?]$/.test(event.key)) return;
    event.preventDefault();
    // A key that is held down would label messages that nobody has read.
    if (event.repeat) return;
    if (event.key === "?") document.getElementById("skip").click();
    else if (!isEnter) pick(shown()[event.key - 1]);
    else if (save) save.click();
    else if (filter.value) pick(shown()[0]);
  });
}
