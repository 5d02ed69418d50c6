// The two ways to answer a question. Each starts with no value, so that nothing anchors the rater.

import { element } from "./shared.js";

const ARROWS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 };
const ENDS = { worse: [" · best", " · worst"], better: [" · worst", " · best"] };

const toNumber = (text) => (text ? Number(text.replace(",", ".")) : NaN);

export class Slider {
  #typing = false; // whether the next digit goes on with the entry, or starts a new one

  constructor({ low, high, step, higher }, name, index) {
    Object.assign(this, { low, high, step });
    const [lowEnd, highEnd] = ENDS[higher] ?? ["", ""];
    const ends = [low + lowEnd, high + highEnd];
    this.slider = element("input", { id: `slider${index || ""}`, className: "slider", type: "range", ariaLabel: name });
    Object.assign(this.slider, { min: low, max: high, step });
    this.field = element("input", { id: `number${index || ""}`, className: "number", type: "text", placeholder: "–" });
    Object.assign(this.field, { inputMode: "decimal", autocomplete: "off", ariaLabel: `${name}, from ${ends.join(" to ")}` });
    const labels = element("div", { className: "ends quiet" }, ...ends.map((end) => element("span", {}, end)));
    const track = element("div", { className: "track" }, this.slider, labels);
    this.element = element("div", { className: "numbers" }, track, this.field);
    this.slider.oninput = this.slider.onclick = () => this.#set(this.slider.value);
    this.field.oninput = () => this.#placeThumb();
  }

  get value() {
    return this.field.value.trim();
  }

  /** Why the entry cannot be saved, or "". */
  get fault() {
    const number = toNumber(this.value), steps = (number - this.low) / this.step;
    const isOnScale = number >= this.low && number <= this.high && Math.abs(steps - Math.round(steps)) < 1e-6;
    return isOnScale || !this.value ? "" : `Give a number from ${this.low} to ${this.high}, in steps of ${this.step}.`;
  }

  clear() {
    this.#set("");
  }

  /** The next digit starts a new entry. The slider takes the focus, as a text field would raise a tablet's keyboard. */
  focus() {
    this.#typing = false;
    this.slider.focus({ preventScroll: true });
  }

  /** Act on a key, and say whether it was one of this control's. */
  press({ key, shiftKey, target }) {
    if (target === this.field && !["ArrowUp", "ArrowDown"].includes(key)) return false;
    if (key in ARROWS) {
      const steps = this.value === "" ? 0 : ARROWS[key] * (shiftKey ? 10 : 1); // the first press shows the middle
      this.slider.stepUp(steps);
      this.#set(this.slider.value);
    } else if (/^[\d.,-]$/.test(key)) {
      const isPastEnd = toNumber(this.value) > this.high;
      const isSecondDigit = this.high < 10 && /^\d\d$/.test(this.value + key);
      const goesOn = this.#typing && !isPastEnd && !isSecondDigit;
      this.#set((goesOn ? this.value : "") + key, true);
    } else if (key === "Backspace") {
      this.#set(this.value.slice(0, -1), true);
    } else {
      return false;
    }
    return true;
  }

  #set(text, typing = false) {
    this.#typing = typing;
    this.field.value = text;
    this.#placeThumb();
  }

  #placeThumb() {
    const number = toNumber(this.value), unset = !(number >= this.low && number <= this.high);
    this.slider.value = unset ? (this.low + this.high) / 2 : number;
    this.slider.classList.toggle("unset", unset);
    this.slider.ariaValueText = unset ? "not set" : null;
  }
}

export class Buttons {
  fault = "";
  #typed = "";

  constructor(classes, name, index) {
    // Classes that are numbers answer to their own digits, and words to their place.
    const areNumbers = classes.some((text) => /^\d$/.test(text));
    this.keys = classes.map((text, at) => (areNumbers ? text : at < 9 ? `${at + 1}` : ""));
    this.inputs = classes.map((value) => element("input", { type: "radio", name: `class${index}`, value }));
    const labels = classes.map((text, at) => {
      const hint = element("kbd", { ariaHidden: "true", hidden: areNumbers || !this.keys[at] }, this.keys[at]);
      return element("label", {}, this.inputs[at], element("bdi", {}, text), hint);
    });
    this.element = element("div", { className: "classes", role: "radiogroup", ariaLabel: name, tabIndex: -1 }, ...labels);
  }

  get value() {
    return this.inputs.find((input) => input.checked)?.value ?? "";
  }

  /** Whether the keys typed so far name a class, and could not go on to name another. */
  get isTypedOut() {
    return Boolean(this.#typed) && this.keys.filter((key) => key.startsWith(this.#typed)).join() === this.#typed;
  }

  clear() {
    this.#typed = "";
    for (const input of this.inputs) input.checked = false;
  }

  focus() {
    this.#typed = "";
    this.element.focus({ preventScroll: true });
  }

  press({ key, repeat }) {
    const count = this.inputs.length, now = this.inputs.findIndex((input) => input.checked);
    this.#typed = this.keys.includes(this.#typed + key) ? this.#typed + key : key; // 1 and then 0 is 10
    let at = repeat ? -1 : this.keys.indexOf(this.#typed);
    if (key === "ArrowRight") at = (now + 1) % count;
    if (key === "ArrowLeft") at = (Math.max(now, 0) + count - 1) % count;
    if (key === "Backspace") this.clear();
    if (at < 0) return key === "Backspace";
    this.inputs[at].checked = true;
    this.inputs[at].focus({ preventScroll: true });
    return true;
  }
}
