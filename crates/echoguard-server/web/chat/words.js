// Everything the page says, in both languages.

const english = {
  tag: "en",
  name: "English",
  nickname: "Nickname",
  code: "Join code",
  join: "Join",
  leave: "Leave",
  send: "Send",
  sending: "Sending…",
  more: "Show all",
  less: "Show less",
  home: "Go to the main room",
  confirmLeave: "Leave? Your nickname becomes free for anyone, and your drafts are cleared.",
  leaveFailed: "Could not leave, so you are still joined. Try again in a moment.",
  say: "Say something",
  message: "Message",
  messages: "Messages",
  rooms: "Rooms",
  older: "Earlier messages",
  newer: "New messages ↓",
  empty: "Nobody has said anything here yet.",
  locked: "Join with the code to read this room.",
  reconnecting: "Connection lost. Reconnecting…",

  repeat: "You just said that.",
  similar: "That is much like your last messages.",
  raid: "Many people have just sent this same text.",
  spread: "You have just sent that in other rooms.",
  wave: "Other new visitors have already sent this text.",
  slow: "You are sending messages quickly.",
  mute: "You are muted for now.",
  waitOrChange: "Send it in {}, or say something new.",
  wait: "You can send again in {}.",
  ready: "You can send it now.",
  seconds: "{} s",
  minutes: "{} min",
  hours: "{} h",

  unavailable: "Cannot send right now. Your draft is kept; try again in a moment.",
  delivered: "Your last message did get through. What is left here is not sent.",
  other_nick: "You joined under another nickname in another tab. Send again to use it.",
  opening_rooms: "You have opened many rooms. Try again later, or use one that exists.",
  new_code: "This site has a new join code. Enter it to go on.",
  too_long: "That is too long. The limit is {} characters.",
  blank: "There is nothing to send.",
  too_many_rooms: "This site has no space for another room.",
  no_room: "There is no such room.",
  not_joined: "Your nickname has been freed. Join again to send your draft.",
  taken: "That nickname, or one that looks like it, is taken.",
  bad_nick: "A nickname is 1 to 32 visible characters.",
  wrong_code: "That is not the join code.",
  closed: "The host has closed joining.",
  origin: "This site's proxy is set up wrongly. Please tell the host.",
  joinLater: "Too many people are joining from your network. Try again in {}.",
  unreachable: "Cannot reach the room. Try again in a moment.",
};

/** @typedef {keyof typeof english} Word */

/** @type {Record<Word, string>} */
const chinese = {
  tag: "zh-Hans",
  name: "中文",
  nickname: "昵称",
  code: "加入口令",
  join: "加入",
  leave: "退出",
  send: "发送",
  sending: "发送中…",
  more: "展开全部",
  less: "收起",
  home: "前往主房间",
  confirmLeave: "确定退出吗？你的昵称将被释放，草稿也会清空。",
  leaveFailed: "退出失败，你仍在聊天室中。请稍后再试。",
  say: "说点什么",
  message: "消息",
  messages: "聊天记录",
  rooms: "房间",
  older: "更早的消息",
  newer: "有新消息 ↓",
  empty: "这里还没有人发言。",
  locked: "输入口令加入后，即可查看消息。",
  reconnecting: "连接已断开，正在重新连接…",

  repeat: "这句话你刚刚发过了。",
  similar: "这条消息和你刚发的几条很相似。",
  raid: "很多人刚刚发过同样的内容。",
  spread: "你刚刚在其他房间发过这条消息。",
  wave: "其他新来的访客已经发过这段内容。",
  slow: "你发言有点快。",
  mute: "你已被暂时禁言。",
  waitOrChange: "{}后可以再发，或者换一句话。",
  wait: "{}后可以继续发言。",
  ready: "现在可以发送了。",
  seconds: "{} 秒",
  minutes: "{} 分钟",
  hours: "{} 小时",

  unavailable: "暂时无法发送。草稿已保留，请稍后再试。",
  delivered: "上一条消息已经发出。输入框中剩下的内容尚未发送。",
  other_nick: "你已在另一个标签页换了昵称。再次发送将使用新昵称。",
  opening_rooms: "你新开的房间太多了。请稍后再试，或使用已有的房间。",
  new_code: "本站的加入口令已更换，请输入新口令。",
  too_long: "消息太长了，最多 {} 个字符。",
  blank: "不能发送空白消息。",
  too_many_rooms: "房间数量已达上限。",
  no_room: "没有这个房间。",
  not_joined: "你的昵称已被释放。重新加入后即可发送草稿。",
  taken: "这个昵称（或与它相似的昵称）已有人使用。",
  bad_nick: "昵称须为 1 到 32 个可见字符。",
  wrong_code: "加入口令不正确。",
  closed: "主持人已关闭加入。",
  origin: "本站的代理配置有误，请告知主持人。",
  joinLater: "你所在的网络加入人数过多，请在 {}后再试。",
  unreachable: "暂时连不上聊天室，请稍后再试。",
};

const chosen =
  /(?:^|; )language=(\w+)/.exec(document.cookie)?.[1] ??
  navigator.languages.find((tag) => /^(en|zh)/.test(tag));
/** @type {Record<Word, string>} */
let words = chosen?.startsWith("zh") ? chinese : english;

/** @type {(() => void)[]} */
const painters = [];

/**
 * @param {Word} word
 * @param {string | number} [value]
 * @returns {string}
 */
export function say(word, value = "") {
  return words[word].replace("{}", String(value));
}

/**
 * The word for a problem's code or a rule's name, if the page knows it.
 * @param {string | undefined} name
 * @param {Word} otherwise
 * @returns {Word}
 */
export function wordFor(name, otherwise) {
  return name && name in english ? /** @type {Word} */ (name) : otherwise;
}

/**
 * @param {number} seconds
 * @returns {string}
 */
export function sayDuration(seconds) {
  if (seconds <= 180) return say("seconds", seconds);
  if (seconds < 3600)
    return `${say("minutes", Math.floor(seconds / 60))} ${say("seconds", seconds % 60)}`;
  const minutes = Math.ceil(seconds / 60);
  return `${say("hours", Math.floor(minutes / 60))} ${say("minutes", minutes % 60)}`;
}

/**
 * Runs `paint` now, and again whenever the language changes.
 * @param {() => void} paint
 * @returns {void}
 */
export function inEachLanguage(paint) {
  painters.push(paint);
  paint();
}

/** @returns {Record<Word, string>} */
export function otherLanguage() {
  return words === english ? chinese : english;
}

/** @returns {void} */
export function switchLanguage() {
  words = otherLanguage();
  document.cookie = `language=${words.tag}; path=/; max-age=31536000; samesite=lax`;
  painters.forEach((paint) => paint());
}

inEachLanguage(() => {
  document.documentElement.lang = words.tag;
  for (const node of document.querySelectorAll("[data-text], [data-label]")) {
    const { text, label, placeholder } = /** @type {Record<string, Word>} */ (
      /** @type {HTMLElement} */ (node).dataset
    );
    if (text) node.textContent = say(text);
    if (label) node.setAttribute("aria-label", say(label));
    if (placeholder) node.setAttribute("placeholder", say(placeholder));
  }
});
