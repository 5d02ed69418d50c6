// Shows what the server says, and sends the rater's answers. Text from the server is only ever set as text.

import { Buttons, Slider } from "./form.js";
import { $, Player, request } from "./player.js";

const REFRESH_MS = 3000;
const EMPTY = {
  main: ["Nothing is left to rate", "Every answer is saved. Stop the server with Ctrl-C, and train with --ratings."],
  second: ["No rating is in doubt", "Ratings that the model finds unlikely come here, to be heard again blind."],
};

const player = new Player(complain);
let view, form, item;
let queue = "main";
let sending = false;
let sent = 0; // so that a view from before an answer is never shown after it
let refreshFailed = false;

function complain(message) {
  if ($("problem").textContent !== message) $("problem").textContent = message;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function render() {
  form ??= new (view.form.classes.length ? Buttons : Slider)(view.form);
  $("rater").textContent = view.rater;
  $("question").textContent = view.question;
  $("second-listens").textContent = view.second_listens;
  $("ratings").textContent = `${count(view.ratings, "rating")} by you`;
  $("rated").textContent = `${view.rated.toLocaleString("en")} of ${count(view.units, view.per)} rated`;
  Object.assign($("progress"), { max: view.units, value: view.rated });
  $("verdict").textContent = view.gain_summary.verdict;
  $("detail").textContent = view.gain_summary.detail;
  $("undo").disabled = !view.answers;
  for (const name of ["main", "second"]) $(name).ariaPressed = `${name === queue}`;
  player.prefetch(view[queue].find((other) => other.id !== item?.id));
}

/** Move to the head of the queue. */
function advance(play) {
  item = view[queue][0];
  player.show(item, play);
  render();
  $("clips-title").textContent = `This ${view.per}: ${count(item?.prompts.length ?? 0, "clip")}`;
  [$("empty-title").textContent, $("empty-text").textContent] = EMPTY[queue];
  $("empty").hidden = Boolean(item);
  $("rating").hidden = $("save").disabled = $("skip").disabled = $("unusable").disabled = !item;
  form.clear();
  form.focus();
}

async function refresh() {
  const before = sent;
  if (sending) return;
  try {
    const fresh = await (await request("view")).json();
    if (before !== sent) return;
    view = fresh;
    if (refreshFailed) complain("");
    refreshFailed = false;
    // A rating that is being given stays with the clips that it is of, whatever another tab has done.
    if (!form || (item?.id !== view[queue][0]?.id && !form.value)) {
      if (item) $("status").textContent = "Moved on, as another tab has answered.";
      advance(false);
    } else {
      render();
    }
  } catch (error) {
    if ($("problem").textContent.endsWith(error.message)) return;
    refreshFailed = true;
    complain(error.message);
  }
}

async function send(path, body, done, failed) {
  if (sending) return;
  sending = true;
  sent++;
  $("status").textContent = "";
  try {
    const reply = await (await request(path, body)).json();
    view = reply.view;
    queue = reply.queue ?? queue;
    complain("");
    advance(true);
    $("status").textContent = done;
  } catch (error) {
    refreshFailed = false;
    complain(`${failed} ${error.message}`);
  }
  sending = false;
  refresh();
}

function answer(status, done, label = "") {
  if (item) send("answer", { item: item.id, status, label }, done, "Not saved.");
}

function choose(name) {
  if (sending || !view || name === queue) return;
  queue = name;
  $("status").textContent = "";
  advance(false);
}

function save() {
  if (form.value) answer("rated", `Saved ${form.value}.`, form.value);
  else if (item && !sending) $("status").textContent = "Give a rating first.";
}

const skip = () => answer("skipped", "Skipped.");
const unusable = () => answer("unusable", "Marked unusable.");
const undo = () => view.answers && send("undo", { answers: view.answers }, "Undone. Here it is again.", "Not undone.");
const KEYS = {
  " ": () => player.toggle(),
  enter: save,
  s: skip,
  x: unusable,
  z: undo,
  q: () => choose(queue === "main" ? "second" : "main"),
  r: () => player.move(0),
  n: () => player.move(1),
  p: () => player.move(-1),
  j: () => player.skip(-2),
  l: () => player.skip(2),
};

$("form").onsubmit = (event) => {
  event.preventDefault();
  save();
};
$("skip").onclick = skip;
$("unusable").onclick = unusable;
$("undo").onclick = undo;
$("main").onclick = () => choose("main");
$("second").onclick = () => choose("second");

// After a click the keys still rate: Space and Enter belong to a button only when the keyboard went there.
document.addEventListener("click", (event) => {
  if (event.detail && event.target.closest("button, #seek")) form?.focus();
});

document.addEventListener("keydown", (event) => {
  const { target } = event, key = event.key.toLowerCase();
  if (!form || event.ctrlKey || event.metaKey || event.altKey) return;
  const isNative = target.matches("button, select") && [" ", "enter"].includes(key);
  if (isNative || (target.matches("#seek, select") && key.startsWith("arrow"))) return;
  if (key in KEYS) {
    event.preventDefault();
    if (!event.repeat || "jl".includes(key)) KEYS[key]();
  } else if (item && !sending && form.press(event)) {
    event.preventDefault();
    if (target.matches("button")) form.focus();
  }
});

addEventListener("focus", refresh);
setInterval(() => document.hidden || refresh(), REFRESH_MS);
refresh();
