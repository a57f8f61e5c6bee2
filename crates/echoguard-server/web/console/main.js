import { find, part } from "../shared/dom.js";
import { showActivity, showWarnings } from "./activity.js";
import { startHost } from "./host.js";
import { showReference } from "./reference.js";
import { explain, poll } from "./polling.js";
import { startTrial } from "./trial.js";

startTrial();
showReference();
const search = find("flood-sender", HTMLInputElement);
poll(
  () => `/console/state?sender=${encodeURIComponent(search.value.trim())}`,
  (reply) => {
    if (!reply.ok) return showWarnings([explain(reply)]);
    showActivity(reply.body);
    if (reply.body.viewers !== null && part("host").hidden) startHost();
  },
);
