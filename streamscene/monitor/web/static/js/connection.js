// The WebSocket connection: the site's status and the cameras' previews. It reconnects with backoff.

import { get } from "./api.js";

const HEARTBEAT_TIMEOUT_MS = 6000;
const BACKOFF_MS = [250, 500, 1000, 2000];

class Connection {
  about = null;
  status = null;
  online = false;
  #socket = null;
  #listeners = new Set();
  #screens = new Map();
  #failures = 0;
  #watchdog = 0;
  #subscription = "";
  #skew = 0;
  #locked = () => {};

  /** `locked` is called when the server wants a login, and nothing is tried again until the next `start`. */
  start(locked) {
    this.#locked = locked;
    document.onvisibilitychange = () => this.#subscribe();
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
    queueMicrotask(() => this.#subscribe());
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
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#onStatus(data) : this.#onPreview(data, socket));
    socket.onclose = () => this.#disconnect();
    this.#subscription = "";
    this.#resetWatchdog();
  }

  /** A cut cable closes nothing, so silence counts as a loss too. */
  #resetWatchdog() {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#disconnect(), HEARTBEAT_TIMEOUT_MS);
  }

  #disconnect() {
    clearTimeout(this.#watchdog);
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.online = false;
    if (this.status) this.#notify();
    this.#retry();
  }

  #retry() {
    setTimeout(() => this.#connect(), BACKOFF_MS[this.#failures++] ?? BACKOFF_MS.at(-1));
  }

  #onStatus(text) {
    this.status = JSON.parse(text);
    this.online = true;
    this.#failures = 0;
    this.#skew = this.status.now - Date.now() / 1000;
    this.#resetWatchdog();
    this.#notify();
    this.#subscribe();
  }

  #notify() {
    for (const listener of [...this.#listeners]) {
      if (this.#listeners.has(listener)) listener(this.status);
    }
  }

  async #onPreview(packet, socket) {
    const length = new DataView(packet).getUint32(0);
    const preview = JSON.parse(new TextDecoder().decode(new Uint8Array(packet, 4, length)));
    const jpeg = new Blob([new Uint8Array(packet, 4 + length)], { type: "image/jpeg" });
    try {
      preview.image = jpeg.size ? await createImageBitmap(jpeg) : null;
      const screen = [...this.#screens.keys()].find((each) => each.camera === preview.camera);
      if (screen && this.online) screen.show(preview);
      else preview.image?.close();
    } finally {
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ received: preview.camera }));
    }
  }

  #subscribe() {
    const shown = document.hidden ? [] : [...this.#screens].map(([screen, size]) => [screen.camera, size]);
    const request = JSON.stringify({ watch: Object.fromEntries(shown) });
    if (this.online && request !== this.#subscription) this.#socket.send((this.#subscription = request));
  }
}

export const connection = new Connection();
