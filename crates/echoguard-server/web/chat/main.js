import { element, part, pause, request } from "../shared/dom.js";
import { Composer } from "./composer.js";
import { JoinForm } from "./join.js";
import { Live, showBanner } from "./live.js";
import { Log } from "./log.js";
import { forgetAll } from "./memory.js";
import { inEachLanguage, otherLanguage, say, switchLanguage } from "./words.js";

/** @import { Site } from "./server.js" */

const language = part("language");
language.addEventListener("click", switchLanguage);
inEachLanguage(() => {
  language.textContent = otherLanguage().name;
  language.lang = otherLanguage().tag;
});

let site = await loadSite();
const room = roomInAddress();
document.title = `${room} · echoguard`;
part("room").textContent = `# ${room}`;

/** The site's tabs share one cookie, so each tells the others when it joins or leaves. */
const otherTabs = new BroadcastChannel("login");
let isMissing = false;
let refreshes = 0;

const log = new Log(room);
const live = new Live(room, log, {
  messages: (messages) => composer.saw(messages),
  loginChanged: refresh,
  missing: () => {
    isMissing = true;
    show(site);
  },
});
const composer = new Composer(room, site.max_length, {
  nick: () => site.nick,
  lastSeq: () => live.cursor ?? 0,
  sent: (seq) => {
    log.showEnd();
    live.expect(seq);
  },
  loginChanged: refresh,
});
const joinForm = new JoinForm(async () => {
  otherTabs.postMessage("joined");
  await refresh();
});

otherTabs.addEventListener("message", ({ data }) => (data === "left" ? showLeft() : refresh()));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
part("leave").addEventListener("click", leave);
show(site);

/** @returns {string} Of a mistyped address, a name that no room has. */
function roomInAddress() {
  const path = location.pathname;
  try {
    return path === "/" ? site.home : decodeURIComponent(path.replace(/^\/r\/(?=.)/, ""));
  } catch {
    return path;
  }
}

/** @returns {Promise<Site>} */
async function loadSite() {
  for (;;) {
    const { ok, body } = await request("/chat/me");
    showBanner(ok ? null : "reconnecting");
    if (ok) return body;
    await pause(1000);
  }
}

/**
 * Asks again who the visitor is, and whether they are muted.
 * @returns {Promise<void>}
 */
async function refresh() {
  const own = ++refreshes;
  const now = await loadSite();
  if (own !== refreshes) return;
  if (site.nick && !now.nick) joinForm.explain("not_joined");
  show(now);
}

/** @returns {Promise<void>} */
async function leave() {
  if (!confirm(say("confirmLeave"))) return;
  if (!(await request("/chat/leave", {})).ok) return showBanner("leaveFailed");
  otherTabs.postMessage("left");
  showLeft();
  part("nick").focus();
}

/** @returns {void} */
function showLeft() {
  refreshes++;
  composer.clear();
  joinForm.clear();
  forgetAll();
  showBanner(null);
  show({ ...site, nick: null, muted_ms: null });
}

/**
 * @param {Site} now
 * @returns {void}
 */
function show(now) {
  const hasNewNick = now.nick !== site.nick;
  site = now;
  log.me = site.nick;
  part("me").textContent = site.nick;
  part("leave").hidden = !site.nick;
  part("home").hidden = !isMissing;
  composer.shown = Boolean(site.nick) && !isMissing;
  composer.reminder.setMute(site.muted_ms);
  joinForm.show(site, !site.nick && !isMissing);
  listRooms();

  if (isMissing || (site.needs_code && !site.nick)) {
    live.stop();
    log.replace(isMissing ? "no_room" : "locked");
  } else {
    // The server knows whose notices a socket gets from the cookie that opened it.
    if (hasNewNick) live.reconnect();
    live.start();
  }
}

/** @returns {void} */
function listRooms() {
  const tabs = part("rooms");
  tabs.hidden = site.rooms.every((name) => name === room);
  if (tabs.textContent === site.rooms.join("")) return;
  tabs.replaceChildren();
  for (const name of site.rooms) {
    const link = element("a", { href: `/r/${encodeURIComponent(name)}` }, name);
    if (name === room) link.setAttribute("aria-current", "page");
    tabs.append(link);
  }
  tabs.querySelector("[aria-current]")?.scrollIntoView({ inline: "center", block: "nearest" });
}
