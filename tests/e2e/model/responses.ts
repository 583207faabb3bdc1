import { type Content, type Dialect, type Message, textOf, tokens } from "./dialect.ts";

interface Body {
  instructions?: string;
  input: { role?: string; content?: Content; output?: Content }[];
  tools?: { name?: string }[];
}

const senders: Record<string, Message["from"]> = { developer: "system", user: "user" };

/** OpenAI's Responses API, spoken by Codex. */
export const responses: Dialect<Body> = {
  path: /\/v1\/responses$/,

  read: (body) => ({
    tools: (body.tools ?? []).flatMap((tool) => tool.name ?? []),
    messages: [
      { from: "system", text: body.instructions ?? "" },
      ...body.input.map(({ role = "", content, output }): Message =>
        output === undefined ? { from: senders[role] ?? "model", text: textOf(content) } : { from: "tool", text: textOf(output) },
      ),
    ],
  }),

  write(move, id) {
    const item =
      typeof move === "string"
        ? { type: "message", id, role: "assistant", content: [{ type: "output_text", text: move }] }
        : { type: "function_call", call_id: id, name: move.tool, arguments: JSON.stringify(move.input) };
    const usage = {
      input_tokens: tokens.input,
      input_tokens_details: { cached_tokens: tokens.cached },
      output_tokens: tokens.output,
      output_tokens_details: { reasoning_tokens: tokens.reasoning },
      total_tokens: tokens.input + tokens.output,
    };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id, usage } },
    ];
  },

  refuse: ({ status }, message) => ({ error: { code: status === 401 ? "invalid_api_key" : "rate_limit_exceeded", message } }),
};
