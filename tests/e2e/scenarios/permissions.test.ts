// Claude Code with its default permissions. Headless, it refuses and lists each call for which it would have asked.
import assert from "node:assert/strict";
import { test } from "node:test";
import { claude } from "../agents/claude.ts";
import { Follower } from "../agents/follower.ts";
import { Project, succeeded } from "../agents/project.ts";
import { playing } from "../agents/script.ts";

const think = { name: "think", description: "Think", prompt: `Say "it's $5; a | b && c".` };
const decide = { name: "decide", description: "Decide", prompt: 'Say "yes".' };
const touch = { name: "touch", description: "Touch a file", run: "touch touched" };

async function promptsRaised(project: Project, steps: object[]): Promise<string[]> {
  project.write("workflows/plan.yaml", { name: "plan", description: "Plan", mode: "auto", steps });
  const exit = await playing(project, [(first) => new Follower(claude).converse(first, "plan")], () =>
    project.run(["claude", "--print", "--permission-mode", "manual", "--output-format", "json"], "/pipeline plan"),
  );
  const result = JSON.parse(succeeded(exit)) as { permission_denials: { tool_input: { command: string } }[] };
  return result.permission_denials.map((denial) => denial.tool_input.command);
}

const installations = { "for the project": {}, globally: { global: true }, "in a path with a space": { name: "my app" } };

for (const [where, installation] of Object.entries(installations)) {
  test(`installed ${where}, agent steps raise no prompt`, { todo: "name" in installation }, async (t) => {
    const project = await Project.for(t, [claude], installation);
    assert.deepEqual(await promptsRaised(project, [think, decide]), []);
    assert.deepEqual(project.runStates(), ["completed"]);
  });
}

test("a command raises a prompt, and does not run without a yes", async (t) => {
  const project = await Project.for(t, [claude]);
  assert.match((await promptsRaised(project, [think, decide, touch])).join("\n"), /^\S+pipeline-helper'? --exec done \S+ 'yes'$/);
  assert.ok(!project.has("touched"));
  assert.deepEqual(project.runStates(), ["waiting"]);
});
