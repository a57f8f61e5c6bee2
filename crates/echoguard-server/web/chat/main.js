import { element, part, pause, request } from "../shared/dom.js";
import { Composer } from "./composer.js";
import { JoinForm } from "./join.js";
import { follow, showConnection } from "./live.js";
import { Log } from "./log.js";
import { inEachLanguage, otherLanguage, switchLanguage } from "./words.js";

/** @import { Site } from "./server.js" */
/** @import { Word } from "./words.js" */

const language = part("language");
language.addEventListener("click", switchLanguage);
inEachLanguage(() => {
  language.textContent = otherLanguage().name;
  language.lang = otherLanguage().tag;
});

const site = await loadSite();
const room = decodeURIComponent(location.pathname.slice("/r/".length)) || site.home;
document.title = `${room} · echoguard`;
part("room").textContent = `# ${room}`;

const log = new Log(room);
const composer = new Composer(room, site.max_length, { sent: () => log.showEnd(), signedOut: () => become(null, "not_joined") });
const joinForm = new JoinForm(site.needs_code, async (nick) => {
  become(nick);
  if (site.needs_code) listRooms(await loadSite());
});
/** @type {AbortController | null} */
let following = null;

part("leave").addEventListener("click", async () => {
  if (!(await request("/chat/leave", {})).ok) return;
  become(null);
  part("nick").focus();
});
listRooms(site);
become(site.nick);

/** @returns {Promise<Site>} */
async function loadSite() {
  for (;;) {
    const { ok, body } = await request("/chat/me");
    showConnection(ok);
    if (ok) return body;
    await pause(1000);
  }
}

/**
 * @param {Site} site
 * @returns {void}
 */
function listRooms({ rooms }) {
  /** @param {string} name */
  const link = (name) => element("a", { href: `/r/${encodeURIComponent(name)}`, ...(name === room && { "aria-current": "page" }) }, name);
  part("rooms").replaceChildren(...rooms.map(link));
  part("rooms").hidden = rooms.every((name) => name === room);
}

/**
 * @param {string | null} nick
 * @param {Word | null} [why]
 * @returns {void}
 */
function become(nick, why = null) {
  log.me = part("me").textContent = nick;
  part("leave").hidden = !nick;
  composer.shown = Boolean(nick);
  if (nick) joinForm.hide();
  else joinForm.show(why);

  if (!nick && site.needs_code) {
    following?.abort();
    following = null;
    log.replace("locked");
    showConnection(true);
  } else if (!following) {
    const { signal } = (following = new AbortController());
    follow(room, log, signal).then((end) => {
      if (signal.aborted) return;
      if (end === "locked") return become(null, "not_joined");
      log.replace(end);
      joinForm.hide();
      composer.shown = false;
    });
  }
}
