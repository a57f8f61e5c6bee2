// A Socket.IO chat that keeps floods out: node examples/socket.io/server.js 3000
import { createServer } from "node:http";

import { Guard } from "echoguard";
import { Server } from "socket.io";

const guard = new Guard({ preset: "live" });
const http = createServer();
const io = new Server(http);

io.on("connection", (socket) => {
  // A real site takes the nickname from its session, never from the client.
  const { nick } = socket.handshake.auth;

  socket.on("say", (message) => {
    try {
      const verdict = guard.check({ nick, message, room: "lobby" });
      if (verdict.allowed) io.emit("said", { nick, message });
      else socket.emit("notice", `Not so fast. Try again in ${verdict.retryAfter} s.`);
    } catch (error) {
      socket.emit("notice", `That cannot be sent. ${error}`);
    }
  });
});

http.listen(Number(process.argv[2] ?? 3000), "127.0.0.1");
