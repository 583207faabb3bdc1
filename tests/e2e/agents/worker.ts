// All the work that the scripted model can do: it obeys `Say "WORDS"` and "run `COMMAND`",
// in a prompt, in a skill's text or in the reason for a retry.
import type { Request } from "../model/dialect.ts";
import type { Agent, Script } from "./agent.ts";
import { capture, wholeText } from "./reading.ts";

interface Outcome {
  failed: boolean;
  summary: string;
}

/** A command reports by printing `ok: …` or `broken: …`. */
export function* work(agent: Agent, first: Request, task: string): Script<Outcome> {
  const skill = /^Use the skill (\S+)/m.exec(task)?.[1];
  const text = skill ? yield* agent.loadSkill(skill, first) : (/^RETRY.*/ms.exec(task)?.[0] ?? task);
  const command = /run `(.+?)`/i.exec(text)?.[1];
  if (!command) return { failed: false, summary: capture(/Say "(.+?)"/, text) };
  const printed = yield* agent.shell(command);
  const success = /^ok: (.*)/m.exec(printed)?.[1];
  return { failed: !success, summary: success ?? /^broken: (.*)/m.exec(printed)?.[1] ?? printed };
}

/** A fresh agent's whole conversation under `run`. */
export function* task(agent: Agent, first: Request): Script<string> {
  const { failed, summary } = yield* work(agent, first, capture(/^Your task:\n(.*)^End your reply with your verdict/ms, wholeText(first)));
  return `That is all.\n${JSON.stringify({ status: failed ? "failed" : "done", summary })}`;
}
