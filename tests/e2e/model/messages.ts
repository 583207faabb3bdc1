import { type Content, type Dialect, type Message, textOf, tokens } from "./dialect.ts";

interface Block {
  type: string;
  text?: string;
  content?: Content;
}

interface Body {
  system?: Content;
  messages: { role: "system" | "user" | "assistant"; content: string | Block[] }[];
  tools?: { name: string }[];
}

/** Anthropic's Messages API, spoken by Claude Code. */
export const messages: Dialect<Body> = {
  path: /\/v1\/messages$/,

  read: (body) => ({
    tools: (body.tools ?? []).map((tool) => tool.name),
    messages: [
      { from: "system", text: textOf(body.system) },
      ...body.messages.flatMap(({ role, content }) => {
        const blocks: Block[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
        return blocks.map((block): Message =>
          block.type === "tool_result"
            ? { from: "tool", text: textOf(block.content) }
            : { from: role === "assistant" ? "model" : role, text: block.text ?? "" },
        );
      }),
    ],
  }),

  write(move, id) {
    const [block, delta, stop_reason] =
      typeof move === "string"
        ? [{ type: "text", text: "" }, { type: "text_delta", text: move }, "end_turn"]
        : [
            { type: "tool_use", id, name: move.tool, input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(move.input) },
            "tool_use",
          ];
    const usage = { input_tokens: tokens.input - tokens.cached, cache_read_input_tokens: tokens.cached, output_tokens: tokens.output };
    return [
      { type: "message_start", message: { id, type: "message", role: "assistant", model: "scripted", content: [], usage } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ];
  },

  refuse: ({ status }, message) => ({ type: "error", error: { type: status === 401 ? "authentication_error" : "rate_limit_error", message } }),
};
