// The login form.

import { post } from "./api.js";
import { h, write } from "./dom.js";

export function loginView() {
  const token = h("input", { type: "password", id: "token", autocomplete: "current-password", required: true });
  const problem = h("p.problem", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    post("login", { token: token.value }).then(
      () => location.reload(),
      (error) => {
        write(problem, `${error.message}.`);
        token.select();
      },
    );
  };
  return h(
    "main.login",
    h(
      "form.panel",
      { onsubmit },
      h("img", { src: "static/icon.svg", alt: "" }),
      h("h1", "streamscene"),
      h("label", { for: "token" }, "Enter this site's token"),
      token,
      h("button.primary", "Log in"),
      problem,
    ),
  );
}
