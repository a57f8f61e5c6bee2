// A Socket.IO room that broadcasts each post. It has no guard, login or storage.
// Usage: node broadcast.js PORT

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { Server } from "socket.io";

let seq = 0;
const http = createServer(async (request, response) => {
  const { message } = /** @type {{message: string}} */ (await json(request));
  io.emit("message", { seq: ++seq, nick: "visitor", message, time: Date.now() });
  response.writeHead(201, { "content-length": 0 }).end();
});
const io = new Server(http, {
  transports: ["websocket"],
  perMessageDeflate: false,
  serveClient: false,
});
// Socket.IO's guide to memory advises this.
io.engine.on("connection", (socket) => (socket.request = null));
http.listen({ port: Number(process.argv[2]), host: "127.0.0.1", backlog: 4096 });
