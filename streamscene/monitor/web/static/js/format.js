// Numbers, times and events in words.

import { connection } from "./connection.js";

const MAX_CHARACTERS = 300;
const TITLES = {
  wrong_way: "Wrong way",
  off_route: "Off route",
  speed: "Unusual speed",
  forbidden: "Forbidden route",
};

export const number = (value) => value.toLocaleString();
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const isDown = (camera) => ["down", "stalled"].includes(camera.status);
export const flowTitle = (flow) => flow.name || `Flow ${flow.id}`;
export const flowColour = (id) => connection.about.colours.flows.at(id % connection.about.colours.flows.length);
export const trackColour = (id) => connection.about.colours.tracks.at(id % connection.about.colours.tracks.length);

export function duration(seconds) {
  if (seconds < 60) return `${Math.max(0, Math.floor(seconds))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86400 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

/** Stream time, as 2:05 or 1:02:05. */
export function elapsed(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = (value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(rest)}`;
}

/** The time of day, with the date unless that is today's. */
export function clock(wall, timeStyle = "medium") {
  const date = new Date(1000 * wall);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { timeStyle, dateStyle: today ? undefined : "medium" });
}

/** What a stage has declared about a kind of event: its `title`, and maybe `video` and `failure`. */
export const attachment = (kind) => (Object.hasOwn(connection.about.attachments, kind) ? connection.about.attachments[kind] : null);
export const hasVideo = ({ kind }) => Boolean(attachment(kind)?.video);

export function kindTitle(kind) {
  if (attachment(kind)) return attachment(kind).title;
  return Object.hasOwn(TITLES, kind) ? TITLES[kind] : sentence(kind.replace(/[._-]+/g, " "));
}

export function eventTitle({ kind, data }) {
  return kindTitle(kind === "flow.anomaly" ? String(data.reason) : kind);
}

export function eventText({ kind, data }) {
  if (typeof data.text === "string") {
    return (kind === "flow.anomaly" ? `Track ${data.track} ${data.text}` : data.text).slice(0, MAX_CHARACTERS);
  }
  const plain = Object.entries(data).filter(([key, value]) => key !== "snapshot" && typeof value !== "object");
  const told = plain.map(([key, value]) => (key.endsWith("_s") ? `${key.slice(0, -2)} ${value} s` : `${key} ${value}`));
  return sentence(told.join(" · ").slice(0, MAX_CHARACTERS));
}

/** What to call a camera's condition, and why it is so. */
export function condition(camera) {
  if (!connection.online) return { status: "offline", word: "No connection", why: "The server does not answer." };
  if (!camera) return { status: "down", word: "No such camera", why: "It is not in the configuration." };
  const since = duration(connection.now - camera.since);
  const [word, why] = {
    up: [camera.live ? "Live" : "Playing", ""],
    starting: ["Starting", "The very first start takes a minute or two."],
    stalled: ["No frames", `Nothing has come for ${since}.`],
    down: ["Down", `${sentence(camera.reason)} · for ${since}`],
    ended: ["Finished", "The recording is at its end."],
  }[camera.status];
  return { status: camera.status, word, why };
}
