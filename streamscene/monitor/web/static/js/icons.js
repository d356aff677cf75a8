// Line icons on a grid of 24.

import { svg } from "./dom.js";

const PATHS = {
  camera: "M4 6h10a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2V8a2 2 0 0 1 2-2zM16 10.5l6-3v9l-6-3",
  off: "M9 6h5a2 2 0 0 1 2 2v2.5l6-3v9M16 16a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2V8a2 2 0 0 1 2-2M2 2l20 20",
  bell: "M6 10a6 6 0 0 1 12 0v4l2 3H4l2-3zM10 21h4",
  pulse: "M2 12h4l3-8 6 16 3-8h4",
  check: "M5 12.5l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  back: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  expand: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  pencil: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  play: "M7 5v14l12-7z",
  ban: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM5.7 5.7l12.6 12.6",
  warning: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  leave: "M10 4H5v16h5M10 12h11M17 8l4 4-4 4",
  boxes: "M5 5h14v14H5z",
  ids: "M10 4L8 20M16 4l-2 16M5 9h15M4 15h15",
  trails: "M3 19c7 0 5-10 12-11M19 5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
  order: "M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5",
  flows: "M3 9c7 0 8-4 18-4M3 14c7 0 10-2 18-2M3 19h18",
  forecasts: "M3 12h2M9 12h2M15 12h6M16 7l5 5-5 5",
  drawings: "M12 3l9 7-3.5 10h-11L3 10z",
};

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
