import js from "@eslint/js";
import globals from "globals";

const WEB = "crates/echoguard-server/web";

export default [
  { ignores: ["**/target", `${WEB}/vendor`] },
  js.configs.recommended,
  { files: [`${WEB}/**`], languageOptions: { globals: { ...globals.browser, uPlot: "readonly" } } },
  { ignores: [`${WEB}/**`], languageOptions: { globals: globals.node } },
];
