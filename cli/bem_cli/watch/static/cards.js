// Galleries of close-ups.
import { isRetryDue } from "./api.js";
import { $, clone, fill, sync } from "./common.js";

function makeCard() {
  const card = clone("card");
  $("img", card).addEventListener("error", () => (card.failedAt = performance.now()));
  return card;
}

/** A card is {key, picture, what, why, when}, and perhaps: alive, camera with its href, and onReal. */
export function showCards(gallery, cards) {
  sync(gallery, cards, (card) => card.key, makeCard, (figure, card) => {
    if ($("img", figure).getAttribute("src") !== card.picture || isRetryDue(figure.failedAt)) {
      figure.failedAt = Infinity;
      $("img", figure).src = card.picture;
    }
    const { what, why = "", when = "", camera = "", alive = "" } = card;
    fill(figure, { what, why, when, camera, alive });
    figure.classList.toggle("alive", Boolean(alive));
    if (card.href) $("a", figure).href = card.href;
    Object.assign($("button", figure), { hidden: !card.onReal, onclick: card.onReal });
  });
}
