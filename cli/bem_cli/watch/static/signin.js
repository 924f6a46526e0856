// The script of the form that stands in for the page until the token is given.
import { handleForm, signInFromAddress } from "./session.js";

async function tryAddress() {
  const isRight = await signInFromAddress();
  if (isRight) location.reload();
  else document.querySelector("[role=alert]").hidden = isRight === null;
}

handleForm(document.forms[0]);
addEventListener("hashchange", tryAddress);
tryAddress();
