// The message at the foot of the window.

import { button, h, put } from "./dom.js";

const [LEAST_TIME, TIME_PER_CHARACTER] = [8000, 40];
const box = document.getElementById("toast");
let timer;

export function closeToast() {
  clearTimeout(timer);
  put(box);
}

/** Say that something is under way, until the next message. */
export function toastWorking(text) {
  clearTimeout(timer);
  put(box, h("span", { class: "working" }, text));
}

/** Show a message for long enough to read it. It stays while the pointer or the focus is on it. */
export function toast(content, ...buttons) {
  clearTimeout(timer);
  put(box, h("span", {}, content), buttons, button("Close", closeToast, { class: "quiet" }));
  const leave = () => (box.matches(":hover, :focus-within") ? (timer = setTimeout(leave, 1000)) : closeToast());
  timer = setTimeout(leave, LEAST_TIME + TIME_PER_CHARACTER * box.textContent.length);
}
