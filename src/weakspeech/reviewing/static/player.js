// Plays an item's clips in turn, and fetches what comes next while it does.

import { drawImage, drawWaveform, spectrogram } from "./drawing.js";
import { $, element, request } from "./shared.js";

const RATE = 16000;
const WAV_HEADER_BYTES = 44;
const SOUNDS_KEPT = 12;

export class Player {
  hasPlayed = false; // whether any of the item has sounded
  hasFailed = false; // or could not be fetched
  #silence = new Audio();
  #sounds = new Map();
  #item = null;
  #clip = 0;
  #part = 0;
  #sound = null;
  #turn = 0; // of loading, so that a slow clip cannot replace a later one

  constructor(onProblem) {
    this.onProblem = onProblem;
    $("play").onclick = () => this.toggle();
    $("part").onchange = () => this.#load(this.#clip, $("part").selectedIndex, true);
    $("seek").oninput = () => this.#seek($("seek").valueAsNumber);
    new ResizeObserver(() => this.#sound && drawWaveform($("waveform"), this.#sound.samples)).observe($("pictures"));
  }

  get #audio() {
    return this.#sound?.audio ?? this.#silence;
  }

  /** Show an item, or nothing. */
  show(item, play) {
    this.#item = item;
    this.hasPlayed = this.hasFailed = false;
    $("player").classList.toggle("idle", !item);
    $("clips").replaceChildren(...(item?.prompts ?? []).map((prompt, clip) => element("li", {}, element(
      "button",
      { type: "button", title: prompt, onclick: () => this.#load(clip, 0, true) },
      element("span", { className: "quiet" }, `${clip + 1}`),
      element("span", { className: prompt ? "text" : "text quiet", dir: "auto" }, prompt || "No prompt"),
    ))));
    if (item) this.#load(0, 0, play);
    else this.#clear();
  }

  prefetch(item, clip = 0, part = 0) {
    if (item && clip < item.prompts.length) this.#fetch(item, clip, part).catch(() => {});
  }

  toggle() {
    if (!this.#audio.paused) this.#audio.pause();
    else if (this.#sound && !this.#audio.ended) this.#play();
    else if (this.#item) this.#load(this.#audio.ended ? 0 : this.#clip, 0, true);
  }

  /** Play the clip that lies `step` from this one, from its start. */
  move(step) {
    const count = this.#item?.prompts.length;
    if (count) this.#load((this.#clip + step + count) % count, 0, true);
  }

  skip(seconds) {
    const time = this.#audio.currentTime + seconds;
    if (time < 0 && this.#part) this.#load(this.#clip, this.#part - 1, !this.#audio.paused, time);
    else if (this.#sound) this.#seek(time);
  }

  #fetch(item, clip, part) {
    const path = `sound/${item.id}/${clip}/${part}`;
    const sound = this.#sounds.get(path) ?? request(path).then((response) => this.#prepare(response));
    sound.catch(() => this.#sounds.delete(path));
    this.#sounds.delete(path);
    this.#sounds.set(path, sound);
    if (this.#sounds.size > SOUNDS_KEPT) {
      const [oldest] = this.#sounds.keys();
      this.#sounds.get(oldest).then(({ audio }) => URL.revokeObjectURL(audio.src), () => {});
      this.#sounds.delete(oldest);
    }
    return sound;
  }

  /** Do beforehand all that takes time, so that the sound can be shown and played at once. */
  async #prepare(response) {
    const content = await response.arrayBuffer(), samples = new Int16Array(content, WAV_HEADER_BYTES);
    const audio = new Audio(URL.createObjectURL(new Blob([content], { type: "audio/wav" })));
    audio.onplay = audio.onpause = () => this.#follow();
    audio.onended = () => audio === this.#audio && this.#playFollowing();
    return { audio, samples, image: spectrogram(samples), parts: Number(response.headers.get("X-Parts")) };
  }

  #clear() {
    this.#audio.pause();
    this.#sound = null;
    this.#follow();
    $("waveform").width = $("spectrogram").width = 0;
    $("player").ariaBusy = "true";
    this.onProblem("");
    return ++this.#turn;
  }

  async #load(clip, part, play, fromEnd = 0) {
    const item = this.#item, turn = this.#clear(), buttons = $("clips").querySelectorAll("button");
    [this.#clip, this.#part] = [clip, part];
    $("place").textContent = `Clip ${clip + 1} of ${item.prompts.length}`;
    $("prompt").textContent = item.prompts[clip];
    buttons.forEach((button, at) => (button.ariaCurrent = `${at === clip}`));
    $("clips").scrollTop = buttons[clip].offsetTop - buttons[0].offsetTop - $("clips").clientHeight / 2;

    const sound = await this.#fetch(item, clip, part).catch((error) => {
      if (turn !== this.#turn) return;
      this.hasFailed = true;
      this.onProblem(`This clip cannot be played. ${error.message}`);
    });
    if (!sound || turn !== this.#turn) return;
    this.#sound = sound;
    drawWaveform($("waveform"), sound.samples);
    drawImage($("spectrogram"), sound.image);
    $("parts").hidden = sound.parts < 2;
    $("part").replaceChildren(...Array.from({ length: sound.parts }, (_, at) => new Option(`${at + 1} of ${sound.parts}`)));
    $("part").selectedIndex = part;
    $("seek").max = sound.samples.length / RATE;
    this.#seek(fromEnd && sound.samples.length / RATE + fromEnd);
    if (play) this.#play();
    $("player").ariaBusy = "false";
    this.prefetch(item, ...this.#following());
  }

  #following() {
    return this.#part + 1 < this.#sound.parts ? [this.#clip, this.#part + 1] : [this.#clip + 1, 0];
  }

  #playFollowing() {
    const [clip, part] = this.#following();
    if (!part) $("clips").querySelector("[aria-current=true]").classList.add("heard");
    if (clip < this.#item.prompts.length) this.#load(clip, part, true);
  }

  #play() {
    this.#audio.play().catch(() => {}); // a browser may want a press of Play first
    this.hasPlayed ||= !this.#audio.paused;
  }

  #seek(seconds) {
    if (seconds !== this.#audio.currentTime) this.#audio.currentTime = Math.max(seconds, 0);
    this.#follow();
  }

  #follow() {
    const time = this.#audio.currentTime, length = (this.#sound?.samples.length ?? 0) / RATE;
    $("play").ariaLabel = this.#audio.paused ? "Play" : "Pause";
    $("cursor").style.left = `${length && 100 * Math.min(time / length, 1)}%`;
    $("clock").textContent = length ? `${time.toFixed(1)} / ${length.toFixed(1)} s` : "Loading…";
    Object.assign($("seek"), { value: time, ariaValueText: `${Math.round(time)} seconds` });
    cancelAnimationFrame(this.frame);
    if (!this.#audio.paused) this.frame = requestAnimationFrame(() => this.#follow());
  }
}
