import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import type { Script } from "../agents/agent.ts";
import { claude } from "../agents/claude.ts";
import { codex } from "../agents/codex.ts";
import { converse, Follower } from "../agents/follower.ts";
import { gemini } from "../agents/gemini.ts";
import { helper, Project, succeeded } from "../agents/project.ts";
import { playing } from "../agents/script.ts";

const think = { name: "think", description: "Think", prompt: `Say "it's $5; a | b && c".` };
const decide = { name: "decide", description: "Decide", prompt: 'Say "yes".' };
const touch = { name: "touch", description: "Touch a file", run: "touch touched" };
const stumble = { name: "stumble", description: "Fail", prompt: "Run `echo broken: no luck`." };

function writePlan(project: Project, ...steps: object[]): void {
  project.write("workflows/plan.yaml", { name: "plan", description: "Plan", mode: "auto", steps });
}

/** A call that is refused leaves the run open, so the stop hook sends the model back once. */
function* insisting(project: Project, conversation: Script<string>): Script<string> {
  const lastWords = yield* conversation;
  if (project.runStates().includes("waiting")) yield lastWords;
  return lastWords;
}

describe("Claude Code, asking as it does by default", () => {
  /** Headless, it refuses and lists each call for which it would have asked. */
  async function promptsRaised(project: Project, words: string): Promise<string> {
    const exit = await playing(project, [(first) => insisting(project, new Follower(claude).converse(first, words))], () =>
      project.run(["claude", "--print", "--permission-mode", "manual", "--output-format", "json"], `/pipeline ${words}`),
    );
    const result = JSON.parse(succeeded(exit)) as { permission_denials: { tool_input: { command: string } }[] };
    return result.permission_denials.map((denial) => denial.tool_input.command).join("\n");
  }

  for (const global of [false, true]) {
    test(`raises no prompt for agent steps, installed ${global ? "globally" : "for the project"}`, async (t) => {
      const project = await Project.for(t, [claude], { global });
      writePlan(project, think, decide);
      assert.equal(await promptsRaised(project, "plan"), "");
      assert.deepEqual(project.runStates(), ["completed"]);
    });
  }

  test("raises no prompt to list, fail or resume", async (t) => {
    const project = await Project.for(t, [claude]);
    writePlan(project, think, stumble);
    assert.equal(await promptsRaised(project, ""), "");
    assert.equal(await promptsRaised(project, "plan"), "");
    assert.deepEqual(project.runStates(), ["halted"]);
    writePlan(project, think, decide);
    assert.equal(await promptsRaised(project, "resume"), "");
    assert.deepEqual(project.runStates(), ["completed"]);
  });

  test("raises one prompt for a command, which does not run without a yes", async (t) => {
    const project = await Project.for(t, [claude]);
    writePlan(project, think, decide, touch);
    assert.match(await promptsRaised(project, "plan"), /^\S+pipeline-helper --exec done \S+ 'yes'$/);
    assert.ok(!project.has("touched"));
    assert.deepEqual(project.runStates(), ["waiting"]);
  });

  test("raises no prompt where the skill's path has a space, or what a shell would expand", async (t) => {
    const project = await Project.for(t, [claude], { name: "my $app" });
    writePlan(project, think, decide);
    assert.equal(await promptsRaised(project, "plan"), "");
    assert.deepEqual(project.runStates(), ["completed"]);
  });

  for (const rule of ["deny", "ask"]) {
    test(`keeps to the user's ${rule} rule`, async (t) => {
      const project = await Project.for(t, [claude]);
      writePlan(project, think);
      project.write(".claude/settings.json", { permissions: { [rule]: ["Bash(*pipeline-helper start *)"] } });
      assert.match(await promptsRaised(project, "plan"), /pipeline-helper start 'plan'$/);
      assert.deepEqual(project.runStates(), []);
    });
  }

  test("refuses a `confirm: true` when nobody can be asked, even with Bash allowed", async (t) => {
    const project = await Project.for(t, [claude]);
    writePlan(project, { ...touch, confirm: true });
    assert.match(await converse(project, claude, "plan"), /^Proceed\?/m);
    assert.ok(!project.has("touched"));
    assert.deepEqual(project.runStates(), ["waiting"]);
  });
});

describe("Codex's sandbox", () => {
  test("holds for a pipeline's commands", async (t) => {
    const project = await Project.for(t, [codex]);
    writePlan(project, touch, { name: "stray", description: "Write outside the project", run: "touch ~/stray" });
    assert.match(await converse(project, codex, "plan"), /\[Done\] touch.*✗ stray — Failed: .*Read-only file system/s);
    assert.ok(!project.has(join(project.home, "stray")));
  });

  test("lets the launcher say what it needs, and use the cached helper", async (t) => {
    const project = await Project.for(t, [codex]);
    writePlan(project, think, touch);
    delete project.env.PIPELINE_HELPER;
    assert.match(await converse(project, codex, "plan"), /approve one call outside it/);
    const digest = /^ph_digest=(.*)$/m.exec(project.read(".agents/skills/pipeline/scripts/pipeline-helper"))?.[1] ?? "";
    const cached = join(project.home, ".cache/pipeline-helper/bin", digest);
    mkdirSync(cached, { recursive: true });
    symlinkSync(helper, join(cached, "pipeline-helper"));
    assert.match(await converse(project, codex, "plan"), /\[Pipeline Complete\]/);
  });
});

test("Gemini CLI with nobody to ask does agent steps and refuses a command, which a later conversation runs", async (t) => {
  const project = await Project.for(t, [gemini]);
  writePlan(project, think, decide, touch);
  const exit = await playing(project, [(first) => new Follower(gemini).converse(first, "plan")], () =>
    project.run(["gemini", ...gemini.unattended, "--prompt", "/pipeline plan"]),
  );
  assert.match(succeeded(exit), /\[Done\] think.*denied by policy/s);
  assert.ok(!project.has("touched"));
  assert.match(await converse(project, gemini, "resume"), /\[Pipeline Complete\]/);
  assert.ok(project.has("touched"));
});
