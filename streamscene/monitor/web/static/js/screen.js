// One camera's picture with its overlays, or in its place a plain statement of why there is none.

import { address } from "./api.js";
import { fill, h, set, write } from "./dom.js";
import { condition } from "./format.js";
import { icon } from "./icons.js";
import { link } from "./link.js";
import { Overlay } from "./overlay.js";
import { Pen } from "./pen.js";

const STALE_MS = 5000;
const REDRAW_MS = 30;
const MOST_DENSITY = 2;
const MOST_HIDING = 20;
const ICONS = { starting: "clock", waiting: "clock", ended: "check" };

export class Screen {
  overlay = new Overlay();
  shot = null;
  alerts = new Map();
  streams = null;
  chosenFlow = null;
  onshot = () => {};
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
      new ResizeObserver(() => this.#ask()),
      new IntersectionObserver((entries) => {
        this.#visible = entries.at(-1).isIntersecting;
        this.#ask();
      }),
    ];
    for (const observer of this.#observers) observer.observe(this.element);
  }

  /** Give it each status of its camera. */
  update(camera) {
    let { status, word, why } = condition(camera);
    const patience = Math.max(STALE_MS, 3000 / (camera?.fps || 1));
    if (status === "up" && (!this.shot || performance.now() - this.#shownAt > patience)) {
      [status, word, why] = ["waiting", "Waiting for a picture", ""];
    }
    this.#become(status);
    write(this.#word, word);
    write(this.#why, why);
  }

  show(shot) {
    const overtaken = this.shot && shot.frame < this.shot.frame && Math.abs(this.shot.time - shot.time) < 1;
    if (overtaken || !["waiting", "up"].includes(this.#status)) return shot.image?.close();
    this.#shownAt = performance.now();
    this.#become("up");
    this.#hold(shot);
  }

  redraw() {
    this.#drawnAt = 0;
    this.#request ||= requestAnimationFrame((now) => this.#tick(now));
  }

  close() {
    for (const observer of this.#observers) observer.disconnect();
    cancelAnimationFrame(this.#request);
    link.watch(this, null);
    this.shot?.image?.close();
    this.shot = this.#status = null;
  }

  #become(status) {
    if (status === this.#status) return;
    set(this.element, { "data-status": (this.#status = status) });
    fill(this.#sign, icon(ICONS[status] ?? "off"));
    if (status !== "up") this.#hold(null);
    if (status === "ended") this.#showBackground();
  }

  #hold(shot) {
    this.shot?.image?.close();
    this.shot = shot;
    if (shot) this.overlay.take(shot, this.alerts);
    else this.overlay = new Overlay();
    this.onshot(shot);
    this.redraw();
  }

  /** A recording that has ended leaves its empty scene, as a ground for its flows. */
  async #showBackground() {
    try {
      const response = await fetch(address("api/background", { camera: this.camera }));
      const image = await createImageBitmap(await response.blob());
      if (this.#status === "ended") this.#hold({ image, size: [image.width, image.height], state: {}, shapes: [] });
    } catch {
      if (this.#status === "ended" && this.streams?.size) this.#hold({ size: this.streams.size, state: {}, shapes: [] });
    }
  }

  #ask() {
    const size = this.#large ? "large" : this.element.clientWidth > 520 ? "medium" : "small";
    link.watch(this, this.#visible ? size : null);
    this.redraw();
  }

  #tick(now) {
    const moving = this.#visible && this.shot && this.#on.has("flows") && this.streams?.flows.length;
    this.#request = moving ? requestAnimationFrame((next) => this.#tick(next)) : 0;
    if (now - this.#drawnAt < REDRAW_MS) return;
    this.#drawnAt = now;
    this.#draw();
  }

  #draw() {
    const canvas = this.#canvas;
    set(canvas, { "data-frame": this.shot?.frame });
    if (!this.shot || !this.#visible) {
      canvas.width = canvas.height = 1;
      return;
    }
    const { image } = this.shot;
    const size = (this.#status === "ended" && this.streams?.size) || this.shot.size;
    const scale = Math.min(this.element.clientWidth / size[0], this.element.clientHeight / size[1]);
    const [width, height] = size.map((side) => Math.round(side * scale * Math.min(devicePixelRatio, MOST_DENSITY)));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.setTransform(width / size[0], 0, 0, height / size[1], 0, 0);
    const pen = new Pen(context, (size[0] * scale < 520 ? 0.8 : 1) / scale, size);
    context.globalAlpha = 1;
    if (image) context.drawImage(image, 0, 0, ...size);
    else pen.fill(pen.box([0, 0, ...size], 0), "#1b212a");
    const streams = this.#on.has("flows") && String(this.streams?.size) === String(size) ? this.streams : null;
    if (streams?.flows.length) {
      // Flows lie on the ground, so objects hide them. In a crowd that would leave nothing of them.
      const boxes = this.overlay.tracks.map(({ box }) => box);
      pen.fill(pen.box([0, 0, ...size], 0), "#000", this.chosenFlow ? 0.35 : 0.14);
      pen.behind(boxes.length > MOST_HIDING ? [] : boxes, () => {
        streams.draw(pen, this.chosenFlow);
        streams.mark(pen, this.chosenFlow);
      });
    }
    this.overlay.draw(pen, this.#on);
  }
}
