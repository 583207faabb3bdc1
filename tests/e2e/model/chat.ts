import { type Content, type Dialect, textOf } from "./dialect.ts";

interface Body {
  messages: { role: "system" | "user" | "assistant" | "tool"; content: Content }[];
  tools?: { function: { name: string } }[];
}

/** OpenAI's Chat Completions API, spoken by OpenCode. */
export const chat: Dialect<Body> = {
  path: /\/v1\/chat\/completions$/,

  read: (body) => ({
    tools: (body.tools ?? []).map((tool) => tool.function.name),
    messages: body.messages.map(({ role, content }) => ({ from: role === "assistant" ? "model" : role, text: textOf(content) })),
  }),

  write(move, id) {
    const [delta, finish_reason] =
      typeof move === "string"
        ? [{ content: move }, "stop"]
        : [
            { tool_calls: [{ index: 0, id, type: "function", function: { name: move.tool, arguments: JSON.stringify(move.input) } }] },
            "tool_calls",
          ];
    return [{ id, choices: [{ index: 0, delta, finish_reason }] }];
  },
};
