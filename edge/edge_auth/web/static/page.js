// What makes the pages live. All but the work at a door also goes without it.

import { listen, post, run, say } from "./jobs.js";

const each = (selector, setUp) => document.querySelectorAll(selector).forEach(setUp);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

document.querySelector("[aria-invalid]")?.focus();

// The overview follows the doors.
each("[data-events]", (root) => {
  const connection = document.querySelector("[data-connection]");
  let source;

  function showConnection(text, tone) {
    Object.assign(connection, { hidden: false, className: `pill ${tone}` });
    say(connection, text);
  }

  function replace(part, html) {
    // Or a tap, and a screen reader's place, would be lost for nothing.
    if (Object.assign(document.createElement("template"), { innerHTML: html }).innerHTML.trim() === part.innerHTML.trim()) return;
    const controls = () => [...part.querySelectorAll("a, button")];
    const name = (control) => control.getAttribute("aria-label") ?? control.textContent;
    const focused = part.contains(document.activeElement) && name(document.activeElement);
    const newest = Number(part.querySelector("[data-key]")?.dataset.key);
    part.innerHTML = html;
    controls().find((control) => name(control) === focused)?.focus({ preventScroll: true });
    const news = [...part.querySelectorAll("[data-key]")].filter((row) => Number(row.dataset.key) > newest);
    news.forEach((row) => row.classList.add("new"));
    if (news.length) say(root.querySelector("[data-announcer]"), news[0].innerText);
  }

  // Not while hidden, since a browser has only a few connections to each server.
  function follow() {
    source?.close();
    if (document.hidden) return;
    source = new EventSource("/events");
    source.onopen = () => showConnection("Live", "good");
    source.onerror = () => {
      showConnection("No connection: this may be out of date", "bad");
      if (source.readyState === EventSource.CLOSED) setTimeout(() => location.replace("/"), 2000);
    };
    for (const part of root.querySelectorAll("[data-part]")) {
      source.addEventListener(part.dataset.part, (event) => replace(part, JSON.parse(event.data)));
    }
  }
  document.addEventListener("visibilitychange", follow);
  follow();
});

each("[data-enrolment]", (root) => {
  const form = root.querySelector("form");
  let again;

  function show(name, number) {
    for (const step of root.querySelectorAll("[data-step]")) step.hidden = step.dataset.step !== name;
    root.querySelectorAll(".steps li").forEach((item, at) => (item.ariaCurrent = at === number ? "step" : null));
    root.querySelector(`[data-step="${name}"] h2`).focus();
  }

  async function attempt(job, number, then, otherwise) {
    again = () => (number === 1 ? show("consent", 0) : attempt(job, number, then, otherwise));
    show("listening", number);
    try {
      const result = await listen(root, `${root.dataset.enrolment}/${job}`, new FormData(form));
      result ? then(result) : otherwise();
    } catch (error) {
      show("failed", number);
      say(root.querySelector("[data-problem]"), error.message);
    }
  }

  function enrolled({ warnings }) {
    Object.assign(root.querySelector("[data-warnings]"), { hidden: !warnings.length, textContent: warnings.join("\n") });
    show("enrolled", 2);
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    document.querySelector(".toast")?.remove();
    attempt("enrol", 1, enrolled, () => show("consent", 0));
  };
  root.querySelector("[data-again]").onclick = () => again();
  for (const button of root.querySelectorAll("[data-trial]")) {
    button.onclick = () => attempt("trial", 2, ({ matched }) => show(matched ? "matched" : "unmatched", 2), () => show("enrolled", 2));
  }
});

each("[data-sensor-check]", (root) => {
  const [form, start, stop, hint, readings] = ["form", ".primary", "[data-stop]", "[data-hint]", "[data-readings]"].map((part) => root.querySelector(part));
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const swap = (shown, hidden) => {
    [shown.hidden, hidden.hidden] = [false, true];
    shown.focus();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    readings.replaceChildren();
    swap(stop, start);
    const result = await listen(root, form.action, new FormData(form)).catch((error) => ({ text: error.message }));
    hint.className = `advice ${result?.usable ? "good" : "warn"}`;
    say(hint, result?.text ?? "");
    for (const [name, value] of Object.entries(result?.readings ?? {})) readings.append(element("dt", name), element("dd", value));
    swap(start, stop);
  };
});

each("[data-reader]", (root) => {
  const [input, button, door, status] = ["input", "button", "select", "[role=status]"].map((part) => root.querySelector(part));
  let asking;
  door.onchange = () => asking?.signal.aborted === false && button.click();
  button.onclick = async () => {
    asking?.abort();
    const own = (asking = new AbortController());
    const waiting = () => say(status, `Show the badge to the reader of ${door.value} now.`);
    try {
      input.value = (await run("/reader", { door: door.value }, { waiting }, own.signal)).badge;
      say(status, `Read ${input.value}. It is not saved yet.`);
      input.focus();
    } catch (error) {
      if (!own.signal.aborted) say(status, error.message);
    }
    own.abort();
  };
});

each("[data-schedule]", (root) => {
  root.querySelector("button").onclick = () => {
    const text = root.querySelector("input");
    const days = [...root.querySelectorAll(":checked")].map((day) => day.value).join(",").replace("mon,tue,wed,thu,fri", "mon-fri");
    const hours = [...root.querySelectorAll("[type=time]")].map((time) => time.value).join("-");
    if (days) text.value = [text.value.trim(), `${days} ${hours}`].filter(Boolean).join("; ");
  };
});

// Members are found while one types.
each("[data-search]", (form) => {
  let timer, asking;
  form.querySelector("button").hidden = true;
  // Finding the groups takes as long as the search, so the list does not wait for it.
  fetch("/api/groups").then(async (response) => {
    const select = form.elements.group;
    const others = Object.keys(response.ok ? await response.json() : {}).filter((group) => group !== select.value);
    select.append(...others.map((group) => new Option(group, group)));
  });
  async function search() {
    asking?.abort();
    asking = new AbortController();
    const url = `${form.action}?${new URLSearchParams(new FormData(form))}`;
    const results = parse(await (await fetch(url, { signal: asking.signal })).text()).querySelector("[data-results]");
    if (!results) return form.submit();
    document.querySelector("[data-results]").replaceWith(results);
    say(document.querySelector("[data-announcer]"), results.dataset.results);
    history.replaceState(null, "", url);
  }
  form.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => search().catch((error) => error.name === "AbortError" || form.submit()), 200);
  };
});

// A search of the log goes on further back by itself, until it has found something.
each(".log:not(:has(.entries)) [data-further]", (link) => location.replace(link.href));

each("[data-copy]", (button) => {
  button.hidden = !navigator.clipboard;
  button.onclick = () => navigator.clipboard.writeText(button.dataset.copy).then(() => say(button, "Copied"));
});

each("[data-simulator]", (root) => {
  const [form, status] = ["form", "[role=status]"].map((part) => root.querySelector(part));
  root.open = matchMedia("(width >= 48rem) and (height >= 48rem)").matches && sessionStorage.simulatorOpen !== "false";
  root.querySelector("summary").onclick = () => (sessionStorage.simulatorOpen = !root.open);
  const kept = JSON.parse(sessionStorage.simulator ?? "{}");
  for (const [name, value] of Object.entries(kept)) form.elements[name].value = value;
  form.onchange = (event) => {
    sessionStorage.simulator = JSON.stringify(Object.assign(kept, event.target.type === "text" ? {} : { [event.target.name]: event.target.value }));
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    say(status, "Playing…");
    root.open = innerWidth >= 768; // on a phone, it hides what happens
    say(status, await post(form.action, new FormData(form)).then(() => "Played. Fingers stay on until you play again.", (error) => error.message));
  };
});
