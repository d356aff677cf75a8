// The live connection: the site's status, and the pictures of the cameras on show. It mends itself.

import { get } from "./api.js";

const SILENT_MS = 6000;
const PAUSES_MS = [250, 500, 1000, 2000];

class Link {
  about = null;
  status = null;
  online = false;
  #socket = null;
  #listeners = new Set();
  #screens = new Map();
  #failures = 0;
  #watchdog = 0;
  #asked = "";
  #skew = 0;
  #locked = () => {};

  /** `locked` is called when the server wants a login, and nothing is tried again until the next `start`. */
  start(locked) {
    this.#locked = locked;
    document.onvisibilitychange = () => this.#ask();
    this.#connect();
  }

  /** Unix time by the server's clock. */
  get now() {
    return Date.now() / 1000 + this.#skew;
  }

  camera(name) {
    return this.status?.cameras.find((camera) => camera.name === name);
  }

  /** Calls `listener` now, and at each change of status or connection until `signal` aborts. */
  listen(listener, signal) {
    this.#listeners.add(listener);
    signal?.addEventListener("abort", () => this.#listeners.delete(listener));
    if (this.status) listener(this.status);
  }

  /** Have `screen.show` called with its camera's pictures, in this size or larger. With no size, stop. */
  watch(screen, size) {
    if (size) this.#screens.set(screen, size);
    else this.#screens.delete(screen);
    queueMicrotask(() => this.#ask());
  }

  async #connect() {
    try {
      const about = await get("about");
      if (this.about && about.version !== this.about.version) return location.reload();
      this.about = about;
    } catch (error) {
      return error.status === 401 ? this.#locked() : this.#retry();
    }
    const socket = (this.#socket = new WebSocket(new URL("api/live", location).href.replace("http", "ws")));
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#hear(data) : this.#see(data, socket));
    socket.onclose = () => this.#drop();
    this.#asked = "";
    this.#expect();
  }

  /** A cut cable closes nothing, so silence counts as a loss too. */
  #expect() {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#drop(), SILENT_MS);
  }

  #drop() {
    clearTimeout(this.#watchdog);
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.online = false;
    if (this.status) this.#tell();
    this.#retry();
  }

  #retry() {
    setTimeout(() => this.#connect(), PAUSES_MS[this.#failures++] ?? PAUSES_MS.at(-1));
  }

  #hear(text) {
    this.status = JSON.parse(text);
    this.online = true;
    this.#failures = 0;
    this.#skew = this.status.now - Date.now() / 1000;
    this.#expect();
    this.#tell();
    this.#ask();
  }

  #tell() {
    for (const listener of [...this.#listeners]) {
      if (this.#listeners.has(listener)) listener(this.status);
    }
  }

  async #see(packet, socket) {
    const length = new DataView(packet).getUint32(0);
    const shot = JSON.parse(new TextDecoder().decode(new Uint8Array(packet, 4, length)));
    const jpeg = new Blob([new Uint8Array(packet, 4 + length)], { type: "image/jpeg" });
    try {
      shot.image = jpeg.size ? await createImageBitmap(jpeg) : null;
      const screen = [...this.#screens.keys()].find((each) => each.camera === shot.camera);
      if (screen && this.online) screen.show(shot);
      else shot.image?.close();
    } finally {
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ received: shot.camera }));
    }
  }

  #ask() {
    const shown = document.hidden ? [] : [...this.#screens].map(([screen, size]) => [screen.camera, size]);
    const request = JSON.stringify({ watch: Object.fromEntries(shown) });
    if (this.online && request !== this.#asked) this.#socket.send((this.#asked = request));
  }
}

export const link = new Link();
