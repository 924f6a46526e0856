// Asks before a box is marked as not real, or a hidden place as real.
import { closeUp, command } from "./api.js";
import { $, fill, setText } from "./common.js";

const dialog = $("#verdict");
const button = $(".primary", dialog);
const NOT_REAL = {
  action: "learn",
  question: "Is this not real?",
  effect: "It will be taken for background for as long as it looks like this. Use it for a poster or a mannequin.",
  answer: "This is not real",
};
const REAL = {
  action: "protect",
  question: "Is this real?",
  effect: "Whatever the detector finds in this place will be reported, however still it is.",
  answer: "This is real; never hide it",
};
const OTHER_REASONS = {
  duplicate: "It is a second box on something that is reported, so nothing is lost.",
  ignored: "It stands in an ignore mask. Edit the layout to have it reported.",
  size: "It is outside this camera's min_size and max_size.",
};
let pending = null;

function target({ track_id, hidden_id, box }) {
  if (hidden_id) return { hidden_id };
  return Number.isInteger(track_id) ? { track_id } : { box };
}

/** `found` is a box of an event. It has a `reason` if it was suppressed. */
export function askAbout(camera_id, found, picture = closeUp(found)) {
  const other = OTHER_REASONS[found.reason];
  const { action, question, effect, answer } = found.reason ? REAL : NOT_REAL;
  // This question is confirmation enough for what is at rest. The service asks again about what moves.
  pending = { camera_id, action, confirmed: Boolean(found.stationary), ...target(found) };
  $("img", dialog).src = picture;
  fill(dialog, { question: other ? "Why is this suppressed?" : question, effect: other ?? effect, outcome: "" });
  $(".offer", dialog).hidden = Boolean(other);
  Object.assign(button, { textContent: answer, disabled: false });
  dialog.showModal();
}

button.addEventListener("click", async () => {
  const sent = pending;
  button.disabled = true;
  const ack = await command(sent).catch((error) => ({ detail: error.message }));
  if (sent !== pending) return;
  if (ack.status === "done") return dialog.close();
  if (ack.status === "needs_confirmation") {
    pending = { ...sent, confirmed: true };
    setText(button, "Hide it all the same");
  }
  fill(dialog, { outcome: ack.detail });
  button.disabled = false;
});
