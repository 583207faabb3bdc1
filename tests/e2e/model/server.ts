import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { chat } from "./chat.ts";
import type { Dialect, Move, Refusal, Request } from "./dialect.ts";
import { gemini } from "./gemini.ts";
import { messages } from "./messages.ts";
import { responses } from "./responses.ts";

export type Model = (request: Request) => Move | Refusal;

const dialects: Dialect[] = [messages, responses, gemini, chat];

/** Serves a scripted model on a Unix socket while `work` runs. What the model throws is thrown from here. */
export async function serving<T>(model: Model, socket: string, work: () => Promise<T>): Promise<T> {
  const failures: unknown[] = [];
  const server = createServer((request, response) => {
    answer(model, request, response).catch((error: unknown) => {
      failures.push(error);
      // Agents retry a 5xx status for minutes.
      response.writeHead(400).end();
    });
  });
  await once(server.listen(socket), "listening");
  return work().finally(() => {
    server.close();
    // The agent's own failure only follows from this one.
    if (failures.length > 0) throw failures[0];
  });
}

async function answer(model: Model, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { pathname } = new URL(request.url ?? "", "http://localhost");
  const dialect = dialects.find(({ path }) => path.test(pathname));
  if (!dialect) {
    response.writeHead(404).end();
    return;
  }
  const asked = dialect.read((await json(request)) as never);
  // Agents ask for titles and summaries without tools; these are no part of the conversation.
  const move = asked.tools.length > 0 ? model(asked) : "A conversation";
  if (typeof move === "object" && "status" in move) {
    const body = dialect.refuse(move, move.status === 401 ? "That key is unknown" : "Not so fast");
    response.writeHead(move.status, { "content-type": "application/json" }).end(JSON.stringify(body));
    return;
  }
  const events = dialect.write(move, randomUUID());
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    if ("type" in event) response.write(`event: ${String(event.type)}\n`);
    response.write(`data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}
