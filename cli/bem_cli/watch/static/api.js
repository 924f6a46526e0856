// Requests to our own server.
import { authorization } from "./session.js";

const RETRY_PICTURE_MS = 4000;

export const address = (path, query = {}) => `api/${path}?${new URLSearchParams(query)}`;

async function answer(response) {
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export async function get(path, query, signal = AbortSignal.timeout(10000)) {
  return answer(await fetch(address(path, query), { headers: authorization(), signal }));
}

/** Sends a command, and returns the answer if it is done or needs confirmation. */
export async function command(fields, signal) {
  const headers = { ...authorization(), "content-type": "application/json" };
  const ack = await answer(await fetch("api/command", { method: "POST", headers, body: JSON.stringify(fields), signal }));
  if (ack.status === "refused") throw new Error(ack.detail);
  return ack;
}

export const closeUp = ({ frame_id, box }) => address("picture", { frame: frame_id, box: box.join(), side: 256 });

/** Whether a picture that failed at this time is worth another try, as after an outage of Kafka. */
export const isRetryDue = (failedAt) => performance.now() - failedAt > RETRY_PICTURE_MS;
