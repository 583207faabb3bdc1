export interface Message {
  from: "system" | "user" | "model" | "tool";
  text: string;
}

/** All that an agent tells its model in one request. */
export interface Request {
  messages: Message[];
  tools: string[];
}

export interface ToolCall {
  tool: string;
  input: object;
}

/** A final message for the user, or a call of one of the agent's tools. */
export type Move = string | ToolCall;

/** The API's answer to a wrong key, or to too many requests. */
export interface Refusal {
  status: 401 | 429;
}

/** What every move is said to have used. `cached` is part of `input`, and `reasoning` of `output`. */
export const tokens = { input: 1100, cached: 1000, output: 27, reasoning: 7 };

/** One vendor's wire format. `Body` is as much of its request as the tests read. */
export interface Dialect<Body = never> {
  path: RegExp;
  read(body: Body): Request;
  /** The server-sent events that carry a move. */
  write(move: Move, id: string): object[];
  /** The body of a refusal. */
  refuse(refusal: Refusal, message: string): object;
}

export type Content = string | { text?: string }[] | null | undefined;

export function textOf(content: Content): string {
  return typeof content === "string" ? content : (content ?? []).flatMap((part) => part.text ?? []).join("\n");
}
