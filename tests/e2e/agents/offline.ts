// Usage: unshare --net node offline.ts SOCKET PORT PROGRAM [ARGUMENT]...
// Runs a program whose whole network is one loopback port, which leads to the scripted model's socket.
import { execFileSync, spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";

const [socket = "", port, program = "", ...args] = process.argv.slice(2);

execFileSync("ip", ["link", "set", "lo", "up"]);
createServer((client) => pipeline(client, connect(socket), client, () => client.destroy())).listen(Number(port), "127.0.0.1", () => {
  spawn(program, args, { stdio: "inherit" }).on("exit", (status) => process.exit(status ?? 1));
});
