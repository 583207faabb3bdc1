// What `run` makes of each real agent's own output.
import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test, type TestContext } from "node:test";
import type { Agent } from "../agents/agent.ts";
import { agents } from "../agents/all.ts";
import { claude } from "../agents/claude.ts";
import { codex } from "../agents/codex.ts";
import { gemini } from "../agents/gemini.ts";
import { helper, Project, succeeded } from "../agents/project.ts";
import { type Part, playing } from "../agents/script.ts";
import { tokens } from "../model/dialect.ts";

interface Usage {
  input_tokens: number | null;
  output_tokens: number | null;
  cost_usd: number | null;
}

interface Report {
  usage: Usage | null;
  steps: { status: string; summary: string; attempts: number; usage: Usage | null }[];
}

const isPatient = Boolean(process.env.PIPELINE_SLOW_AGENTS);

/** One step, which has three attempts. */
function workProject(t: TestContext, agent: Agent): Project {
  const project = new Project(t);
  agent.configure(project);
  // By default it tries for three minutes before it gives an error up.
  if (!isPatient) project.env.CLAUDE_CODE_MAX_RETRIES = "1";
  const steps = [{ name: "work", description: "Work", prompt: "Look around.", verify: "test -d ." }];
  project.write("workflows/work.yaml", { name: "work", description: "Work", mode: "auto", steps });
  return project;
}

function run(agent: Agent): string[] {
  return [helper, "run", "work", "--agent", agent.name, "--", ...agent.unattended];
}

function report(project: Project): Report {
  return JSON.parse(project.helper("report", "--json")) as Report;
}

function verdict(status: string, summary: string): string {
  return `I have looked.\n\n\`\`\`json\n${JSON.stringify({ status, summary }, null, 2)}\n\`\`\`\n`;
}

/** Two moves: a command, and then these words. */
function looking(agent: Agent, words: string): Part {
  return function* () {
    yield* agent.shell("echo found-$((6 * 7))");
    return words;
  };
}

for (const agent of agents) {
  test(`${agent.name} gives a pretty-printed verdict, its usage and its transcript`, async (t) => {
    const project = workProject(t, agent);
    const shown = succeeded(await playing(project, [looking(agent, verdict("done", "All is well"))], () => project.run(run(agent))));
    assert.match(shown, /^ {2}work \| .*echo found-.*\[Done\] work — All is well.*Used: 2254 tokens/ms);
    assert.match(project.helper("output", "work", "work", "--transcript"), /found-42/);

    const { usage, steps } = report(project);
    assert.deepEqual([usage?.input_tokens, usage?.output_tokens], [2 * tokens.input, 2 * tokens.output]);
    // OpenCode knows no price for this model.
    assert.equal((usage?.cost_usd ?? 0) > 0, agent === claude);
    assert.deepEqual(steps[0]?.usage, usage);
  });

  test(`${agent.name} says that it is blocked, and is not started again`, async (t) => {
    const project = workProject(t, agent);
    const exit = await playing(project, [looking(agent, verdict("blocked", "I need the key"))], () => project.run(run(agent)));
    assert.equal(exit.status, 1);
    assert.match(exit.stdout, /Needed from you: work cannot go on as it is \(I need the key\)/);
  });
}

describe("an error of the API uses no attempt", { concurrency: isPatient }, () => {
  for (const agent of agents) {
    test(`${agent.name} gets a 401, and the halt gives the cure`, async (t) => {
      const project = workProject(t, agent);
      const exit = await project.withModel(
        () => ({ status: 401 }),
        () => project.run(run(agent)),
      );
      assert.equal(exit.status, 1);
      assert.match(exit.stdout, /could not work, 3 times in a row/);
      assert.match(exit.stdout, agent === gemini ? /Start `gemini` and sign in/ : new RegExp(`Log in with \`${agent.name} `));
      assert.doesNotMatch(exit.stdout, /\[Retry|\[Waiting\]/);
      assert.deepEqual(project.runStates(), ["halted"]);
    });

    const takesMinutes = agent !== claude && agent !== codex;
    test(`${agent.name} gets a 429, which is waited out`, { skip: takesMinutes && !isPatient && "set PIPELINE_SLOW_AGENTS=1" }, async (t) => {
      const project = workProject(t, agent);
      let shown = "";
      await project.withModel(
        () => (shown.includes("[Waiting]") ? verdict("done", "At last") : { status: 429 }),
        async () => {
          const child = project.spawn(run(agent));
          child.stdin.end();
          for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (shown += String(chunk)));
          await once(child, "close");
          assert.equal(child.exitCode, 0, shown);
        },
      );
      assert.match(shown, /\[Waiting\] work — again in 1s, for up to 6h.*(Not so fast|429).*\[Done\] work — At last/s);
      assert.equal(report(project).steps[0]?.attempts, 1);
    });
  }
});
