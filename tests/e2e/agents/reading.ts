import assert from "node:assert/strict";
import type { Request } from "../model/dialect.ts";
import type { Skill } from "./agent.ts";

export function wholeText(request: Request): string {
  return request.messages.map((message) => message.text).join("\n");
}

/** What the agent has added since the model last spoke. */
export function news({ messages }: Request): string {
  const start = messages.findLastIndex((message) => message.from === "model") + 1;
  return wholeText({ messages: messages.slice(start), tools: [] });
}

/** The first group of a pattern that must match. */
export function capture(pattern: RegExp, text: string): string {
  return pattern.exec(text)?.[1] ?? assert.fail(`nothing matches ${String(pattern)} in:\n${text}`);
}

export function skillIn(text: string, folder: RegExp): Skill {
  return { text, folder: capture(folder, text) };
}

/** The part of a reply that is for the user. */
export function usersLines(reply: string): string {
  return capture(/^(.*?)(?:\nNEXT|\nOPEN|\nSTATE|$)/s, reply);
}
