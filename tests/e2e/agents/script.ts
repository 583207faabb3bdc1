import assert from "node:assert/strict";
import type { Request } from "../model/dialect.ts";
import type { Model } from "../model/server.ts";
import type { Script } from "./agent.ts";
import type { Project } from "./project.ts";
import { news } from "./reading.ts";

/** A whole conversation, from the agent's first request to the model's last words. */
export type Part = (first: Request) => Script<string>;

/** Has the model play these parts in turn while `work` runs. Agents must take them all to their end, and no further. */
export async function playing<T>(project: Project, parts: Part[], work: () => Promise<T>): Promise<T> {
  let played = 0;
  let script: Script<string> | undefined;
  const model: Model = (request) => {
    const part = parts[played] ?? assert.fail(`the agent went on after the model's last words:\n${news(request)}`);
    script ??= part(request);
    const { value, done } = script.next(request);
    if (done) [played, script] = [played + 1, undefined];
    return value;
  };
  const result = await project.withModel(model, work);
  assert.equal(played, parts.length, `the agent stopped before the model's last words:\n${JSON.stringify(result)}`);
  return result;
}
