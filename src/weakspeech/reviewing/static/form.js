// The questions about one listening. The keys go to the active one.

import { Buttons, Slider } from "./controls.js";
import { $, element } from "./shared.js";

const MOST_BUTTONS = 7; // among several questions, a scale with no more points gets a button for each

function makeControl({ classes, bounds, step, higher }, name, index, isAlone) {
  if (classes.length) return new Buttons(classes, name, index);
  const [low, high] = bounds;
  const points = high - low + 1, areDigits = step === 1 && Number.isInteger(low) && low >= 0 && high <= 9;
  if (isAlone || !areDigits || points > MOST_BUTTONS) return new Slider({ low, high, step, higher }, name, index);
  return new Buttons(Array.from({ length: points }, (_, at) => `${low + at}`), name, index);
}

/** The line above the questions: the form's own, or the text that they share, and which way their scales run. */
function heading({ questions, instruction }) {
  const shared = (values) => (new Set(values).size === 1 ? values[0] : "");
  const text = shared(questions.map((question) => question.text));
  if (questions.length === 1) return [questions[0].dimension, text].filter(Boolean).join(": ");
  const higher = shared(questions.map((question) => question.scale.higher));
  return instruction || [text || "Rate each.", higher && `Higher is ${higher}.`].filter(Boolean).join(" ");
}

export class Form {
  #rows;
  #active = 0;

  /** `onEntry` is called whenever the rater changes an answer. */
  constructor(form, onEntry) {
    this.onEntry = onEntry;
    this.isSingle = form.questions.length === 1;
    const title = heading(form);
    this.#rows = form.questions.map((question, index) => this.#makeRow(question, index, title));
    $("question").textContent = title;
    $("questions").replaceChildren(...this.#rows.map((row) => row.element));
    document.body.classList.toggle("several", !this.isSingle);
  }

  /** One for each question, and "" where it is left blank. */
  get labels() {
    return this.#rows.map((row) => row.control.value);
  }

  get hasEntry() {
    return this.#rows.some(isAnswered);
  }

  clear() {
    for (const row of this.#rows) this.#empty(row, false);
    this.#activate(0);
  }

  /** Clear the active question, or all of them if it is clear already. */
  escape() {
    const row = this.#rows[this.#active];
    if (isAnswered(row)) this.#empty(row, false);
    else this.clear();
    this.focus();
  }

  leaveBlank() {
    if (this.isSingle) return;
    this.#empty(this.#rows[this.#active], true);
    this.onEntry();
    this.#goToUnanswered();
  }

  focus() {
    this.#rows[this.#active].control.focus();
  }

  /** Go to the question that keeps the answers from being saved, and say what it needs. "" where none does. */
  goToUnfinished() {
    const faulty = this.#rows.findIndex((row) => row.control.fault);
    if (faulty >= 0) {
      this.#goTo(faulty);
      return this.#rows[faulty].control.fault;
    }
    if (this.#goToUnanswered() && !this.isSingle) return `Now ${this.#rows[this.#active].name}. B leaves it blank.`;
    return this.labels.some(Boolean) ? "" : "Give a rating first.";
  }

  /** Act on a key, and say whether it was one of the form's. */
  press(event) {
    const rowsDown = { ArrowUp: -1, ArrowDown: 1 }[event.key], count = this.#rows.length;
    if (rowsDown && !this.isSingle) {
      this.#goTo((this.#active + rowsDown + count) % count);
      return true;
    }
    const row = this.#rows[this.#active];
    if (!row.control.press(event)) return false;
    this.#entered(row);
    if (row.control.isTypedOut) this.#goToUnanswered();
    return true;
  }

  #makeRow({ dimension, text, scale }, index, title) {
    const control = makeControl(scale, this.isSingle ? title : dimension, index, this.isSingle);
    const hint = element("span", { className: "quiet" }, title.startsWith(text) ? "" : text);
    const name = element("p", { className: "name", dir: "auto" }, element("strong", {}, dimension), hint);
    const blank = element("button", { type: "button", className: "blank", tabIndex: -1 }, "Blank");
    blank.ariaLabel = `Leave ${dimension} blank`;
    const parts = this.isSingle ? [control.element] : [name, control.element, blank];
    const row = { name: dimension, control, blank, element: element("div", { className: "question" }, ...parts) };
    row.element.addEventListener("focusin", () => this.#activate(index));
    row.element.addEventListener("input", () => this.#entered(row));
    control.element.addEventListener("click", () => this.#entered(row));
    blank.onclick = () => {
      this.#activate(index);
      this.leaveBlank();
    };
    return row;
  }

  #entered(row) {
    row.blank.ariaPressed = "false";
    this.onEntry();
  }

  #empty(row, isBlank) {
    row.control.clear();
    row.blank.ariaPressed = `${isBlank}`;
  }

  /** Go to the first question without an answer, from the active one on, and say whether there is one. */
  #goToUnanswered() {
    const order = this.#rows.map((_, at) => (this.#active + at) % this.#rows.length);
    const unanswered = order.find((at) => !isAnswered(this.#rows[at]));
    if (unanswered !== undefined) this.#goTo(unanswered);
    return unanswered !== undefined;
  }

  #goTo(index) {
    this.#activate(index);
    this.focus();
    if (!this.isSingle) this.#rows[index].element.scrollIntoView({ block: "nearest" });
  }

  #activate(index) {
    this.#active = index;
    this.#rows.forEach((row, at) => row.element.classList.toggle("active", at === index));
  }
}

const isAnswered = (row) => Boolean(row.control.value) || row.blank.ariaPressed === "true";
