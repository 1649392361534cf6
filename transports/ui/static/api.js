// Calls the same tools as an agent or the command line does.

import { Abandoned } from "./dom.js";
import { expire, token } from "./session.js";
import { watched } from "./waiting.js";

/** What `describe_store` last said: rights, projects, pipelines and tools. */
export const store = {};

export const offers = (tool) => store.tools.includes(tool);

export const mayUse = (tool) => offers(tool) && !store.read_only;

/** Call a tool. If another sign-in has begun by the time it answers, the answer is dropped. */
export async function request(tool, parameters = {}, signal = undefined) {
  const bearer = token();
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${bearer}` };
  const sent = fetch(`api/${tool}`, { method: "POST", headers, body: JSON.stringify(parameters), signal });
  const response = await watched(sent).catch(() => null);
  const reply = await response?.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  if (signal?.aborted || bearer !== token()) throw new Abandoned();
  if (!response) throw new Error("Hipocampo does not answer. If it was stopped, run `hipocampo ui` again.");
  if (response.status === 401) {
    expire(reply.error);
    throw new Abandoned();
  }
  if (reply.error) throw Object.assign(new Error(reply.error), { refused: response.status < 500 });
  return reply;
}

let reads = new AbortController();

/** Read something for the current view. */
export const call = (tool, parameters) => request(tool, parameters, reads.signal);

/** Give up the last view's reads, which would hold the browser's few connections. */
export function abandonReads() {
  reads.abort();
  reads = new AbortController();
}
