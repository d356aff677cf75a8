// The video canvas: one camera's preview with its overlays, or the reason why there is none.

import { address } from "./api.js";
import { fill, h, set, write } from "./dom.js";
import { condition } from "./format.js";
import { icon } from "./icons.js";
import { connection } from "./connection.js";
import { Overlay } from "./overlay.js";
import { Painter } from "./painter.js";

const STALE_MS = 5000;
const REDRAW_MS = 30;
const MAX_DENSITY = 2;
const MAX_OCCLUDERS = 20;
const ICONS = { starting: "clock", waiting: "clock", ended: "check" };

export class Screen {
  overlay = new Overlay();
  preview = null;
  alerts = new Map();
  streamlines = null;
  chosenFlow = null;
  onpreview = () => {};
  #canvas = h("canvas", { role: "img" });
  #sign = h("div.sign");
  #word = h("strong");
  #why = h("span");
  #on;
  #large;
  #visible = false;
  #status = null;
  #shownAt = 0;
  #drawnAt = 0;
  #request = 0;
  #observers;

  /** `on` is the set of the overlays to draw, and may change. */
  constructor(camera, on, large = false) {
    [this.camera, this.#on, this.#large] = [camera, on, large];
    this.#canvas.ariaLabel = `The picture of ${camera}`;
    this.element = h("div.screen", this.#canvas, h("div.notice", this.#sign, this.#word, this.#why));
    this.#observers = [
      new ResizeObserver(() => this.#subscribe()),
      new IntersectionObserver((entries) => {
        this.#visible = entries.at(-1).isIntersecting;
        this.#subscribe();
      }),
    ];
    for (const observer of this.#observers) observer.observe(this.element);
  }

  /** Give it each status of its camera. */
  update(camera) {
    let { status, word, why } = condition(camera);
    const timeout = Math.max(STALE_MS, 3000 / (camera?.fps || 1));
    if (status === "up" && (!this.preview || performance.now() - this.#shownAt > timeout)) {
      [status, word, why] = ["waiting", "Waiting for a picture", ""];
    }
    this.#setStatus(status);
    write(this.#word, word);
    write(this.#why, why);
  }

  show(preview) {
    const overtaken = this.preview && preview.frame < this.preview.frame && Math.abs(this.preview.time - preview.time) < 1;
    if (overtaken || !["waiting", "up"].includes(this.#status)) return preview.image?.close();
    this.#shownAt = performance.now();
    this.#setStatus("up");
    this.#setPreview(preview);
  }

  redraw() {
    this.#drawnAt = 0;
    this.#request ||= requestAnimationFrame((now) => this.#tick(now));
  }

  close() {
    for (const observer of this.#observers) observer.disconnect();
    cancelAnimationFrame(this.#request);
    connection.watch(this, null);
    this.preview?.image?.close();
    this.preview = this.#status = null;
  }

  #setStatus(status) {
    if (status === this.#status) return;
    set(this.element, { "data-status": (this.#status = status) });
    fill(this.#sign, icon(ICONS[status] ?? "off"));
    if (status !== "up") this.#setPreview(null);
    if (status === "ended") this.#showBackground();
  }

  #setPreview(preview) {
    this.preview?.image?.close();
    this.preview = preview;
    if (preview) this.overlay.take(preview, this.alerts);
    else this.overlay = new Overlay();
    this.onpreview(preview);
    this.redraw();
  }

  /** A recording that has ended leaves its empty scene, as a ground for its flows. */
  async #showBackground() {
    try {
      const response = await fetch(address("api/background", { camera: this.camera }));
      const image = await createImageBitmap(await response.blob());
      if (this.#status === "ended") this.#setPreview({ image, size: [image.width, image.height], state: {}, shapes: [] });
    } catch {
      if (this.#status === "ended" && this.streamlines?.size) this.#setPreview({ size: this.streamlines.size, state: {}, shapes: [] });
    }
  }

  #subscribe() {
    const size = this.#large ? "large" : this.element.clientWidth > 520 ? "medium" : "small";
    connection.watch(this, this.#visible ? size : null);
    this.redraw();
  }

  #tick(now) {
    const moving = this.#visible && this.preview && this.#on.has("flows") && this.streamlines?.flows.length;
    this.#request = moving ? requestAnimationFrame((next) => this.#tick(next)) : 0;
    if (now - this.#drawnAt < REDRAW_MS) return;
    this.#drawnAt = now;
    this.#draw();
  }

  #draw() {
    const canvas = this.#canvas;
    set(canvas, { "data-frame": this.preview?.frame });
    if (!this.preview || !this.#visible) {
      canvas.width = canvas.height = 1;
      return;
    }
    const { image } = this.preview;
    const size = (this.#status === "ended" && this.streamlines?.size) || this.preview.size;
    const scale = Math.min(this.element.clientWidth / size[0], this.element.clientHeight / size[1]);
    const [width, height] = size.map((side) => Math.round(side * scale * Math.min(devicePixelRatio, MAX_DENSITY)));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.setTransform(width / size[0], 0, 0, height / size[1], 0, 0);
    const painter = new Painter(context, (size[0] * scale < 520 ? 0.8 : 1) / scale, size);
    context.globalAlpha = 1;
    if (image) context.drawImage(image, 0, 0, ...size);
    else painter.fill(painter.box([0, 0, ...size], 0), "#1b212a");
    const streamlines = this.#on.has("flows") && String(this.streamlines?.size) === String(size) ? this.streamlines : null;
    if (streamlines?.flows.length) {
      // Flows lie on the ground, so objects hide them. In a crowd that would leave nothing of them.
      const boxes = this.overlay.tracks.map(({ box }) => box);
      painter.fill(painter.box([0, 0, ...size], 0), "#000", this.chosenFlow ? 0.35 : 0.14);
      painter.behind(boxes.length > MAX_OCCLUDERS ? [] : boxes, () => {
        streamlines.draw(painter, this.chosenFlow);
        streamlines.mark(painter, this.chosenFlow);
      });
    }
    this.overlay.draw(painter, this.#on);
  }
}
