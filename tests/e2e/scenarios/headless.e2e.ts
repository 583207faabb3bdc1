import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import type { Agent } from "../agents/agent.ts";
import { agents } from "../agents/all.ts";
import { claude } from "../agents/claude.ts";
import { codex } from "../agents/codex.ts";
import { converse } from "../agents/follower.ts";
import { gemini } from "../agents/gemini.ts";
import { type Exit, helper, type Project, succeeded } from "../agents/project.ts";
import { type Part, playing } from "../agents/script.ts";
import { task } from "../agents/worker.ts";
import { assertShipped, shipProject } from "./ship.ts";

/** Calls `run`, which must start the agent exactly `tasks` times. */
function run(project: Project, agent: Agent, tasks: number, args: string[], flags = agent.unattended): Promise<Exit> {
  const parts = Array<Part>(tasks).fill((first) => task(agent, first));
  return playing(project, parts, () => project.run([helper, "run", ...args, "--agent", agent.name, "--", ...flags]));
}

/** Puts a script before the agent on PATH, which writes its arguments to `arguments.txt` and then starts it. */
function recordArguments(project: Project, { name }: Agent): void {
  const script = join(project.home, "bin", name);
  project.write(script, `#!/bin/sh\nprintf '%s\\n' "$@" > arguments.txt\nPATH=\${PATH#*:} exec ${name} "$@"\n`);
  chmodSync(script, 0o755);
  project.env.PATH = [join(project.home, "bin"), project.env.PATH].join(delimiter);
}

for (const agent of agents) {
  test(`run --agent ${agent.name} runs a pipeline, with flags that the agent's help lists`, async (t) => {
    const project = await shipProject(t, agent);
    recordArguments(project, agent);
    succeeded(await run(project, agent, 4, ["ship"]));
    assertShipped(project);

    const given = project.read("arguments.txt").trim().split("\n");
    const preset = given.slice(0, given.length - agent.unattended.length);
    assert.deepEqual(given, [...preset, ...agent.unattended]);
    assert.notDeepEqual(preset, []);
    const [first = ""] = preset;
    const subcommand = first.startsWith("-") ? [] : [first];
    const { stdout, stderr } = await project.run([agent.name, ...subcommand, "--help"]);
    const words = `${stdout}${stderr}`.split(/[^-\w]+/);
    for (const word of preset) assert.ok(words.includes(word), `${word} is not in:\n${stdout}${stderr}`);
  });
}

for (const agent of [claude, codex, gemini]) {
  test(`with no flags from the user, ${agent.name} may not write`, async (t) => {
    const project = await shipProject(t, agent);
    project.write("workflows/write.yaml", {
      name: "write",
      description: "Write",
      mode: "auto",
      steps: [{ name: "write", description: "Write a file", prompt: "Run `touch written && echo ok: written`." }],
    });
    assert.equal((await run(project, agent, 1, ["write"], [])).status, 1);
    assert.ok(!project.has("written"));
    succeeded(await run(project, agent, 1, ["--resume"]));
    assert.ok(project.has("written"));
  });
}

test("a run that halted under `run` is finished in a conversation", async (t) => {
  const project = await shipProject(t, claude, codex);
  project.write("build-breaks", "");
  assert.equal((await run(project, codex, 1, ["ship"])).status, 1);
  project.remove("build-breaks");
  assert.match(await converse(project, claude, "resume"), /Halted at: Step 2\/4.*\[Pipeline Complete\]/s);
  assertShipped(project);
});

test("a run that halted in a conversation is finished under `run`", async (t) => {
  const project = await shipProject(t, claude, codex);
  project.write("post-breaks", "");
  assert.match(await converse(project, claude, "ship"), /\[Pipeline Halted\]/);
  project.remove("post-breaks");
  succeeded(await run(project, codex, 1, ["--resume"]));
  assertShipped(project);
});
