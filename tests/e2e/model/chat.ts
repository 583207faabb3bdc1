import { type Content, type Dialect, textOf, tokens } from "./dialect.ts";
import { responses } from "./responses.ts";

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
    const usage = {
      prompt_tokens: tokens.input,
      prompt_tokens_details: { cached_tokens: tokens.cached },
      completion_tokens: tokens.output,
      completion_tokens_details: { reasoning_tokens: tokens.reasoning },
      total_tokens: tokens.input + tokens.output,
    };
    return [{ id, choices: [{ index: 0, delta, finish_reason }], usage }];
  },

  refuse: (refusal, message) => responses.refuse(refusal, message),
};
