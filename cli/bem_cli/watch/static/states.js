// What each state of a camera is called, and what to do about it.
import { fill } from "./common.js";
import { duration } from "./format.js";

const STATES = {
  ready: { tone: "good" },
  warming_up: { advice: "It is learning its background. Until it has, nothing is taken for background." },
  relearning: { advice: "The scene has changed. Until it is learned, what is in doubt is reported." },
  unknown: { old: true, advice: "The page has no news of this camera yet, which need not be the camera's fault." },
  behind: {
    tone: "warning", old: true,
    advice: "Frames are waiting in Kafka, so this picture is old. The service is catching up, or is not running.",
  },
  late: {
    tone: "warning", old: true,
    advice: "Its frames are dated well before now. They were held up on the way, or the camera's clock is wrong.",
  },
  silent: { tone: "trouble", old: true, advice: "No frame has come for a while, so this picture is old. Check the camera." },
  offline: { tone: "trouble", old: true, advice: "The service gets no frames from it, so this picture is old. Check the camera." },
  frozen: { tone: "trouble", old: true, advice: "It sends the same picture over and over. Check the camera or its recorder." },
  unreadable: { tone: "trouble", old: true, advice: "It sends frames that cannot be read. This is its last good picture." },
};

export const adviceFor = (camera) => STATES[camera.state].advice ?? "";
export const isTroubled = (camera) => STATES[camera.state].tone === "trouble";

export function showState(root, camera) {
  const { tone = "neutral", old = false } = STATES[camera.state];
  root.dataset.tone = tone;
  root.classList.toggle("old", old);
  const time = camera.for_s === null ? "" : ` ${duration(camera.for_s)}`;
  fill(root, { id: camera.id, state: camera.state.replace("_", " ") + time });
}
