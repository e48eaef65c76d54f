// Work at a door that the page watches: the server tells how it goes, as events in the answer to a POST.

const LOST = "The connection was lost. Check the network, and try again.";
const calm = matchMedia("(prefers-reduced-motion: reduce)");

/** Throws an Error with the server's words if it refuses. */
export async function post(url, fields, signal) {
  const headers = { "X-CSRF-Token": document.body.dataset.csrf, Accept: "text/event-stream" };
  const response = await fetch(url, { method: "POST", body: new URLSearchParams(fields), headers, signal }).catch(() => {
    throw new Error(LOST);
  });
  if (response.status === 401) location.assign("/sign-in");
  if (!response.ok) throw new Error((await response.json().catch(() => ({ error: LOST }))).error);
  return response;
}

/** Calls `handlers` by the name of each event, and returns the job's result. Aborting `signal` ends the job. */
export async function run(url, fields, handlers, signal) {
  const reader = (await post(url, fields, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error(LOST);
    const events = (rest + value).split("\n\n");
    rest = events.pop();
    for (const text of events) {
      const [, name, json] = text.match(/^event: (.*)\ndata: (.*)$/);
      const data = JSON.parse(json);
      if (name === "done") return data;
      if (name === "failed") throw new Error(data);
      handlers[name]?.(data);
    }
  }
}

/** A screen reader speaks at each change, so the same words are not set twice. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** As `run`, with the trace, hints and progress shown in `root`. Returns null if its stop button was pressed. */
export async function listen(root, url, fields) {
  const [monitor, progress, hint, stop] = [".monitor", "progress", "[data-hint]", "[data-stop]"].map((each) => root.querySelector(each));
  const stopping = new AbortController();
  let drawn = 0;
  const trace = ({ trace, beats, bpm, moved }) => {
    monitor.querySelector(".trace").setAttribute("d", trace);
    monitor.querySelector(".beats").setAttribute("d", beats);
    monitor.querySelector("[data-bpm]").textContent = bpm ?? "–";
    // The picture slides in from where the last one stood.
    const since = performance.now() - drawn;
    drawn += since;
    if (moved && !calm.matches) monitor.querySelector("g").animate({ translate: [`${moved}px`, "0px"] }, Math.min(since, 400));
  };
  const showProgress = ({ share, hint: advice }) => {
    if (share !== null) progress.value = share;
    say(hint, advice ?? "Hold still, and breathe as usual.");
  };
  // A phone that falls asleep would end the job.
  const awake = navigator.wakeLock?.request().catch(() => null);
  stop.onclick = () => stopping.abort();
  monitor.classList.add("live");
  progress.removeAttribute("value");
  hint.className = "advice";
  say(hint, "Reaching the sensor…");
  try {
    return await run(url, fields, { trace, progress: showProgress }, stopping.signal);
  } catch (error) {
    if (stopping.signal.aborted) return null;
    throw error;
  } finally {
    trace({ trace: "", beats: "" });
    monitor.classList.remove("live");
    say(hint, "");
    (await awake)?.release();
  }
}
