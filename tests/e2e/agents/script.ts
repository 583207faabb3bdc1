import assert from "node:assert/strict";
import type { Request } from "../model/dialect.ts";
import type { Model } from "../model/server.ts";
import type { Script } from "./agent.ts";
import type { Project } from "./project.ts";
import { news } from "./reading.ts";

/** A whole conversation, from the agent's first request to the model's last words. */
export type Part = (first: Request) => Script<string>;

/** Has the model play one part while `work` runs the agent. The agent must take it to its end, and no further. */
export async function playing<T>(project: Project, part: Part, work: () => Promise<T>): Promise<T> {
  let script: Script<string> | undefined;
  let isOver = false;
  const model: Model = (request) => {
    assert.ok(!isOver, `the agent went on after the model's last words:\n${news(request)}`);
    script ??= part(request);
    const { value, done = false } = script.next(request);
    isOver = done;
    return value;
  };
  const result = await project.withModel(model, work);
  assert.ok(isOver, `the agent stopped before the model's last words:\n${JSON.stringify(result)}`);
  return result;
}
