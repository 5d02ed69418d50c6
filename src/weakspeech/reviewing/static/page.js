// Shows what the server says, and sends the rater's answers. Text from the server is only ever set as text.

import { Form } from "./form.js";
import { Player } from "./player.js";
import { $, request } from "./shared.js";

const REFRESH_MS = 3000;
const SLOW_REPLY_MS = 2500; // after this, an answer that is not confirmed is shown as not saved
const DOUBLE_PRESS_MS = 500; // the usual limit of a double click
const RATING_SHOWN_MS = 3000; // long enough to catch a slip, and gone before it can anchor the next rating
const EMPTY = {
  main: ["Nothing is left to rate", "Every answer is saved. Stop the server with Ctrl-C, and train with --ratings."],
  second: ["No rating is in doubt", "Ratings that the model finds unlikely come here, to be heard again blind."],
};

// The first of these is shown, so that nothing hides an answer that was not saved.
const problems = { sending: "", refreshing: "", playing: "" };
const player = new Player((message) => setProblem("playing", message));
let view, form, item;
let queue = "main";
let sending = false;
let sent = 0; // so that a view from before an answer is never shown after it
let lastAnswer = { status: "", at: 0 };
let statusTimer;

function setProblem(source, message) {
  problems[source] = message;
  const shown = Object.values(problems).find(Boolean) ?? "";
  if ($("problem").textContent !== shown) $("problem").textContent = shown;
}

/** Show a line beside the buttons. Where it names a rating, `later` soon takes its place. */
function setStatus(message, later) {
  clearTimeout(statusTimer);
  $("status").textContent = message;
  if (later) statusTimer = setTimeout(() => setStatus(later), RATING_SHOWN_MS);
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const listed = (labels) => labels.map((label) => label || "blank").join(", ");

function render() {
  form ??= new Form(view.form, () => sending || setStatus(""));
  $("rater").textContent = view.rater;
  $("second-listens").textContent = view.second_listens;
  $("ratings").textContent = `${count(view.ratings, "rating")} by you`;
  $("rated").textContent = `${view.rated.toLocaleString("en")} of ${count(view.units, view.per)} rated`;
  Object.assign($("progress"), { max: view.units, value: view.rated });
  $("verdict").textContent = view.gain.verdict;
  $("detail").textContent = view.gain.detail;
  $("undo").disabled = !view.answers;
  for (const name of ["main", "second"]) $(name).ariaPressed = `${name === queue}`;
  player.prefetch(view[queue].find((other) => other.id !== item?.id));
}

/** Move to the head of the queue. */
function advance(play) {
  item = view[queue][0];
  player.show(item, play);
  render();
  $("listing").hidden = view.per === "clip";
  $("clips-title").textContent = item ? `This ${view.per}: ${count(item.prompts.length, "clip")}` : "";
  [$("empty-title").textContent, $("empty-text").textContent] = EMPTY[queue];
  $("empty").hidden = Boolean(item);
  for (const id of ["rating", "save", "skip", "unusable"]) $(id).disabled = !item;
  form.clear();
  form.focus();
}

async function refresh() {
  if (sending) return;
  const sentBefore = sent;
  try {
    const fresh = await (await request("view")).json();
    if (sentBefore !== sent) return;
    view = fresh;
    setProblem("refreshing", "");
    // A rating that is being given stays with the clips that it is of, whatever has been done elsewhere.
    if (!form || (item?.id !== view[queue][0]?.id && !form.hasEntry)) {
      if (item) setStatus("Moved on, as that one was answered elsewhere.");
      advance(false);
    } else {
      render();
    }
  } catch (error) {
    setProblem("refreshing", error.message);
  }
}

/** Post to the server and move on. Returns its reply, or nothing after a failure, which stays in view. */
async function send(path, body, doing, failed) {
  sending = true;
  sent++;
  setStatus(doing);
  const waiting = `${failed} The server is not answering. This page waits for it: see its terminal.`;
  const slow = setTimeout(() => setProblem("sending", waiting), SLOW_REPLY_MS);
  try {
    const reply = await (await request(path, body)).json();
    view = reply.view;
    queue = reply.queue ?? queue;
    setProblem("sending", "");
    advance(true);
    return reply;
  } catch (error) {
    setStatus(failed);
    setProblem("sending", `${failed} ${error.message}`);
    form.focus();
  } finally {
    clearTimeout(slow);
    sending = false;
    refresh();
  }
}

async function answer(status, done, later) {
  if (!item || sending) return;
  const isDoublePress = status === lastAnswer.status && performance.now() - lastAnswer.at < DOUBLE_PRESS_MS;
  if (isDoublePress && status !== "rated") return;
  const mayPass = status !== "rated" && player.hasFailed; // what cannot be played can still be left behind
  if (!player.hasPlayed && !mayPass) return setStatus("Listen first: Space plays.");
  const body = { item: item.id, status, labels: form.labels };
  if (!(await send("answer", body, "Saving…", "Not saved."))) return;
  lastAnswer = { status, at: performance.now() };
  setStatus(done, later);
}

function save() {
  if (!item || sending) return;
  const needed = form.goToUnfinished();
  if (needed) setStatus(needed);
  else answer("rated", `Saved ${listed(form.labels)}.`, "Saved.");
}

async function undo() {
  if (sending) return;
  if (form.hasEntry) {
    form.clear();
    form.focus();
    return setStatus("Cleared. Nothing saved was undone.");
  }
  const reply = view.answers && (await send("undo", { answers: view.answers }, "Undoing…", "Not undone."));
  if (!reply) return;
  const withdrawn = { skipped: "the skip", unusable: "the mark as unusable" }[reply.status] ?? listed(reply.labels);
  lastAnswer = { status: "", at: 0 };
  const shownNow = item?.id === reply.item ? "Here it is again." : "This is another, as that one is marked unusable.";
  setStatus(`Withdrew ${withdrawn}. ${shownNow}`);
}

function chooseQueue(name) {
  if (sending || !view || name === queue) return;
  queue = name;
  setStatus("");
  advance(false);
}

const skip = () => answer("skipped", "Skipped.");
const unusable = () => answer("unusable", "Marked unusable.");
const KEYS = {
  " ": () => player.toggle(),
  enter: save,
  escape: () => sending || form.escape(),
  b: () => item && !sending && form.leaveBlank(),
  s: skip,
  x: unusable,
  z: undo,
  q: () => chooseQueue(queue === "main" ? "second" : "main"),
  r: () => player.move(0),
  n: () => player.move(1),
  p: () => player.move(-1),
  j: () => player.skip(-2),
  l: () => player.skip(2),
};

$("form").onsubmit = (event) => event.preventDefault();
for (const [id, act] of Object.entries({ save, skip, unusable, undo })) {
  $(id).onclick = (event) => event.detail > 1 || act(); // a double click is one click
}
$("main").onclick = () => chooseQueue("main");
$("second").onclick = () => chooseQueue("second");

// After a click the keys still rate: Space and Enter belong to a button only when the keyboard went there.
document.addEventListener("click", (event) => {
  if (event.detail && event.target.closest("button, #seek")) form?.focus();
});

document.addEventListener("keydown", (event) => {
  const { target } = event, key = event.key.toLowerCase();
  if (!form || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("button, select") && [" ", "enter"].includes(key)) {
    if (event.repeat) event.preventDefault(); // a key that is held down presses the button once
    return;
  }
  if (target.matches("#seek, select") && key.startsWith("arrow")) return;
  if (key in KEYS) {
    event.preventDefault();
    if (!event.repeat || "jl".includes(key)) KEYS[key]();
  } else if (item && !sending) {
    if (target.matches("button") && /^(\d|arrow)/.test(key)) form.focus();
    if (form.press(event)) event.preventDefault();
  }
});

addEventListener("focus", refresh);
setInterval(() => document.hidden || refresh(), REFRESH_MS);
refresh();
