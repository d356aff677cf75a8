// Drawing on a canvas in the source's pixels, with widths and text in the screen's.

export const BLACK = "#11151b";
export const WHITE = "#f5f7fa";
export const ALERT = "#f0282d";
export const LABEL_HEIGHT = 17;

export class Painter {
  /** `unit` is the source pixels in one of the screen's, and `size` the source's. */
  constructor(context, unit, size) {
    Object.assign(this, { context, unit, size });
    context.lineJoin = context.lineCap = "round";
    context.textBaseline = "middle";
    context.font = `600 ${11.5 * unit}px Inter, system-ui, sans-serif`;
  }

  stroke(path, colour, width, { alpha = 1, dashes = [], offset = 0 } = {}) {
    const { context, unit } = this;
    Object.assign(context, { strokeStyle: colour, lineWidth: width * unit, globalAlpha: alpha });
    context.setLineDash(dashes.map((length) => length * unit));
    context.lineDashOffset = offset * unit;
    context.stroke(path);
  }

  fill(path, colour, alpha = 1) {
    Object.assign(this.context, { fillStyle: colour, globalAlpha: alpha });
    this.context.fill(path);
  }

  disc([x, y], radius) {
    const path = new Path2D();
    path.arc(x, y, radius * this.unit, 0, 2 * Math.PI);
    return path;
  }

  box([left, top, right, bottom], radius = 3) {
    const path = new Path2D();
    path.roundRect(left, top, right - left, bottom - top, radius * this.unit);
    return path;
  }

  arrowhead([fromX, fromY], [x, y], size) {
    const angle = Math.atan2(y - fromY, x - fromX);
    const corner = (turn, reach) => [Math.cos, Math.sin].map((f, axis) => [x, y][axis] + f(angle + turn) * reach * this.unit);
    return line([corner(0, 0.6 * size), corner(2.3, 0.6 * size), corner(-2.3, 0.6 * size)], true);
  }

  labelWidth(text) {
    return Math.max(LABEL_HEIGHT * this.unit, this.context.measureText(text).width + 9 * this.unit);
  }

  /** A label with its upper left corner here, moved as little as keeps it in the picture. */
  label(text, x, y, colour, textColour = BLACK, radius = 4) {
    const [width, height] = [this.labelWidth(text), LABEL_HEIGHT * this.unit];
    x = Math.max(0, Math.min(x, this.size[0] - width));
    y = Math.max(0, Math.min(y, this.size[1] - height));
    this.fill(this.box([x, y, x + width, y + height], radius), colour);
    Object.assign(this.context, { fillStyle: textColour, textAlign: "center" });
    this.context.fillText(text, x + width / 2, y + height * 0.54);
  }

  /** Whatever `draw` draws is hidden by these boxes. */
  behind(boxes, draw) {
    this.context.save();
    for (const box of boxes) {
      const outside = this.box(box);
      outside.rect(0, 0, ...this.size);
      this.context.clip(outside, "evenodd");
    }
    draw();
    this.context.restore();
  }
}

/** The ink that can be read on a colour `#rrggbb`. */
export function textColourOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 110 ? WHITE : BLACK;
}

export function line(points, closed = false) {
  const path = new Path2D();
  for (const [x, y] of points) path.lineTo(x, y);
  if (closed) path.closePath();
  return path;
}
