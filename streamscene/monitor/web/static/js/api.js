// The HTTP client. A failure is thrown with a sentence for the operator.

const TIMEOUT_MS = { GET: 30_000, POST: 130_000 };

export class RequestError extends Error {
  constructor(text, status) {
    super(text.charAt(0).toUpperCase() + text.slice(1));
    this.status = status;
  }
}

/** The path with those of the values that are set. */
export function address(path, values = {}) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
  return `${path}${String(query) && "?"}${query}`;
}

export function get(path, values) {
  return request("GET", address(path, values));
}

export function post(path, body = {}) {
  return request("POST", path, { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
}

async function request(method, path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, { method, signal: AbortSignal.timeout(TIMEOUT_MS[method]), ...options });
  } catch {
    throw new RequestError("the server does not answer", 0);
  }
  if (response.ok) return response.json();
  const plain = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new RequestError(plain ? await response.text() : `the server says ${response.status}`, response.status);
}

/** Gives a function that runs `load` and hands the outcome to `show`: never two at once, and the newest last. */
export function refresher(load, show, fail = () => {}) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await load().then(show, fail).catch(reportError);
    }
    running = false;
  };
}
