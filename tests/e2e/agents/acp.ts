import assert from "node:assert/strict";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { Project } from "./project.ts";

interface Incoming {
  id?: number | string;
  method?: string;
  params?: {
    options?: { optionId: string; kind: string }[];
    update?: { sessionUpdate: string; content?: { text?: string } };
  };
  result?: { sessionId?: string };
  error?: object;
}

/** Sends one prompt over the Agent Client Protocol, says yes to each permission request, and returns the agent's words. */
export async function converseOverAcp(project: Project, argv: string[], prompt: string): Promise<string> {
  const agent = project.spawn(argv);
  const ended = Promise.all([text(agent.stderr), once(agent, "close")]);
  const lines = createInterface(agent.stdout)[Symbol.asyncIterator]();
  const send = (message: object) => agent.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let said = "";

  async function call(method: string, params: object): Promise<Incoming["result"]> {
    send({ id: method, method, params });
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = JSON.parse(line.value) as Incoming;
      assert.ifError(message.error);
      if (message.id === method) return message.result;
      const { update, options } = message.params ?? {};
      if (update?.sessionUpdate === "agent_message_chunk") said += update.content?.text ?? "";
      if (message.method === "session/request_permission") {
        const optionId = options?.find((option) => option.kind === "allow_once")?.optionId;
        send({ id: message.id, result: { outcome: { outcome: "selected", optionId } } });
      }
    }
    assert.fail(`the agent ended during ${method}:\n${(await ended)[0]}`);
  }

  try {
    await call("initialize", { protocolVersion: 1, clientCapabilities: {} });
    const session = await call("session/new", { cwd: project.root, mcpServers: [] });
    await call("session/prompt", { sessionId: session?.sessionId, prompt: [{ type: "text", text: prompt }] });
    return said;
  } finally {
    agent.stdin.end();
    await ended;
  }
}
