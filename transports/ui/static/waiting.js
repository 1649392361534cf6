// Says why the page is waiting, and draws it again once a lost database is back.

import { pause, put, redraw } from "./dom.js";

const [PATIENCE, POLL] = [1000, 1500];
const banner = document.getElementById("waiting");
let slowCalls = 0, probing = false, down = false;

function show() {
  const lost = "The database does not answer. The page will carry on when it is back.";
  put(banner, down ? lost : slowCalls > 0 && "Waiting for Hipocampo…");
}

const isDown = () => fetch("healthz").then((response) => response.status === 503, () => false);

/** Ask whether the database answers. If it does not, say so until it does. */
export async function watchDatabase() {
  if (probing) return;
  probing = true;
  const wasDown = (down = await isDown());
  while (down) {
    show();
    await pause(POLL);
    down = await isDown();
  }
  probing = false;
  show();
  if (wasDown) redraw();
}

/** Wait for a request, with words for the user if it is slow. */
export async function watched(request) {
  let slow = false;
  const timer = setTimeout(() => {
    slow = true;
    slowCalls++;
    show();
    watchDatabase();
  }, PATIENCE);
  try {
    return await request;
  } finally {
    clearTimeout(timer);
    slowCalls -= slow;
    show();
  }
}
