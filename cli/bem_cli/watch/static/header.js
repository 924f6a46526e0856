// What holds for the whole page: who is looking, and whether Kafka and the service keep up.
import { $, setText } from "./common.js";
import { duration } from "./format.js";
import { handleForm, signOut } from "./session.js";

function warn(text, isLost) {
  setText($("#warning"), text);
  document.body.classList.toggle("lost", isLost);
}

export function show({ role, signed_in, guarded, outage_s, behind_s, revealed }) {
  document.body.dataset.role = role;
  $("#sign-out").hidden = !(signed_in || guarded);
  setText($("#revealed-count"), revealed || "");
  if (outage_s) {
    warn(`Not live: Kafka has not answered for ${duration(outage_s)}. The cameras may well be working.`, true);
  } else if (behind_s) {
    warn(`The service is behind, or not running: frames have been waiting for ${duration(behind_s)} or more.`, false);
  } else {
    warn("", false);
  }
}

export const showLost = (error) => warn(`Not live: what you see is old. ${error.message}`, true);

export function askForToken(event) {
  $("#sign-in [role=alert]").hidden = Boolean(event);
  $("#sign-in").showModal();
}

handleForm($("#sign-in form"));
$("#sign-out").addEventListener("click", signOut);
for (const button of document.querySelectorAll(".ask-token")) button.addEventListener("click", askForToken);
for (const button of document.querySelectorAll("dialog .close")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
