import { type Content, type Dialect, type Message, textOf, tokens } from "./dialect.ts";

interface Part {
  text?: string;
  functionResponse?: { response: { output?: string; error?: string } };
}

interface Body {
  systemInstruction?: { parts: Content };
  contents: { role: "user" | "model"; parts: Part[] }[];
  tools?: { functionDeclarations?: { name: string }[] }[];
}

/** Google's Gemini API, spoken by Gemini CLI. */
export const gemini: Dialect<Body> = {
  path: /:streamGenerateContent$/,

  read: (body) => ({
    tools: (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map((tool) => tool.name),
    messages: [
      { from: "system", text: textOf(body.systemInstruction?.parts) },
      ...body.contents.flatMap(({ role, parts }) =>
        parts.map(({ text = "", functionResponse: result }): Message =>
          result ? { from: "tool", text: result.response.output ?? result.response.error ?? "" } : { from: role, text },
        ),
      ),
    ],
  }),

  write(move) {
    const part = typeof move === "string" ? { text: move } : { functionCall: { name: move.tool, args: move.input } };
    const usageMetadata = {
      promptTokenCount: tokens.input,
      cachedContentTokenCount: tokens.cached,
      candidatesTokenCount: tokens.output - tokens.reasoning,
      thoughtsTokenCount: tokens.reasoning,
      totalTokenCount: tokens.input + tokens.output,
    };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata }];
  },

  refuse: ({ status }, message) => ({ error: { code: status, message, status: status === 401 ? "UNAUTHENTICATED" : "RESOURCE_EXHAUSTED" } }),
};
