// Claude Code's terminal interface, where a person types and sees its prompts.
import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import type { Script } from "../agents/agent.ts";
import { addManualsSettings, claude } from "../agents/claude.ts";
import { Follower } from "../agents/follower.ts";
import { helper, Project } from "../agents/project.ts";
import { capture, news, usersLines, wholeText } from "../agents/reading.ts";
import { type Part, playing } from "../agents/script.ts";
import { Terminal } from "../agents/terminal.ts";

const think = { name: "think", description: "Think", prompt: "Think." };
const push = { name: "push", description: "Push", confirm: true, run: "touch pushed" };
const asking = ["--permission-mode", "manual"];

async function projectWith(t: TestContext, mode: string, ...steps: object[]): Promise<Project> {
  const project = await Project.for(t, [claude]);
  project.write("workflows/plan.yaml", { name: "plan", description: "Plan", mode, steps });
  project.write(".git/info/exclude", "/state/\n");
  return project;
}

function answerTo(reply: string): string {
  return capture(/^ANSWER (.*)/m, reply).replace("<result>", "Fine");
}

/** Plays the subagent's side too, and ends the turn until its result has come. */
function* delegating(): Script<void> {
  const prompt = "You are the subagent.";
  let request = yield { tool: "Agent", input: { description: "Research", prompt, subagent_type: "general-purpose", run_in_background: true } };
  while (!wholeText(request).includes("The research is done.")) {
    request = yield wholeText(request).includes("ANSWER") ? "I am waiting for the subagent." : "The research is done.";
  }
}

test("a `confirm` pipeline with typed answers and a subagent asks only at the approval, and shows every line", async (t) => {
  const research = { name: "research", description: "Research", prompt: "Research.", subagent: true };
  const project = await projectWith(t, "confirm", think, research, { name: "colour", description: "Choose", ask: "Which colour?" }, push);
  const replies: string[] = [];
  const model: Part = function* (first) {
    let reply = yield* new Follower(claude).begin(first, "plan");
    for (replies.push(reply); /^ANSWER /m.test(reply); replies.push(reply)) {
      let answer = answerTo(reply);
      if (/^NEXT .*ask the user/m.test(reply) && !reply.includes("Do not ask in the chat")) {
        const typed = news(yield `Over to you (${replies.length}).`);
        answer = answer.replace("<their words>", () => capture(/(Teal)/, typed));
      }
      if (reply.includes("for a subagent")) yield* delegating();
      reply = yield* claude.shell(answer);
    }
    return "That is all.";
  };
  const screen = await playing(project, [model], () =>
    Terminal.with(project, asking, async (terminal) => {
      await terminal.say("/pipeline plan");
      for (let turn = 1; ; turn++) {
        const seen = await terminal.shows(new RegExp(`Over to you \\(${turn}\\)|Do you want to proceed`));
        if (seen.includes("Do you want to proceed")) break;
        await terminal.say(replies.at(-1)?.includes("[Question]") ? "Teal" : "Yes");
      }
      assert.match(terminal.screen, /requires confirmation.*\[Step 4\/4\] push — Push.*\$ touch pushed.*Do you want to proceed/s);
      assert.ok(!project.has("pushed"));
      await terminal.press("Enter");
      return terminal.shows(/That is all\./);
    }),
  );
  let rest = screen;
  for (const reply of replies) {
    assert.match(reply, /do not relay/);
    const lines = usersLines(reply).split("\n").filter((line) => !(line.startsWith("Proceed?") && reply.includes("Do not ask")));
    for (const line of lines) {
      assert.ok(rest.includes(line), `"${line}" is not in its place:\n${screen}`);
      rest = rest.slice(rest.indexOf(line) + line.length);
    }
  }
  assert.match(replies.join("\n"), /for a subagent/);
  assert.doesNotMatch(screen, /hook error/i);
  assert.match(project.helper("report"), /Teal.*Approved at the host's prompt/s);
});

for (const flags of [[...asking, "--allowedTools", "Bash"], ["--permission-mode", "bypassPermissions"]]) {
  test(`a \`confirm: true\` asks with ${flags.join(" ")}, and a No leaves the model no receipt`, async (t) => {
    const project = await projectWith(t, "auto", push);
    const model: Part = function* (first) {
      const answer = answerTo(yield* new Follower(claude).begin(first, "plan"));
      assert.doesNotMatch(wholeText(yield { tool: "Bash", input: { command: answer } }), /--receipt/);
      yield* claude.shell(`cd . && ${answer} 2>&1`);
      return "That is all.";
    };
    await playing(project, [model], () =>
      Terminal.with(project, flags, async (terminal) => {
        await terminal.say("/pipeline plan");
        await terminal.shows(/--receipt.*Do you want to proceed/s);
        await terminal.press("Escape");
        await terminal.shows(/Interrupted/);
        await terminal.say("Try again");
        await terminal.shows(/2>&1.*\$ touch pushed.*Do you want to proceed/s);
        assert.ok(!project.has("pushed"));
        await terminal.press("Enter");
        await terminal.shows(/That is all\./);
      }),
    );
    assert.match(project.helper("report"), /Approved on the agent's word/);
  });
}

test("the stop hook shows no error, the status bar has the run, and the place and the hooks outlast compaction", async (t) => {
  const project = await projectWith(t, "auto", think);
  addManualsSettings(project);
  const model: Part = function* (first) {
    yield* new Follower(claude).begin(first, "plan");
    assert.match(news(yield "I will leave it there."), /plan is not finished/);
    yield "I said that I would leave it.";
    const request = yield "<summary>We talked.</summary>";
    yield* claude.shell(answerTo(capture(/You are in the middle of a pipeline run(.*)/s, wholeText(request))));
    return "That is all.";
  };
  await playing(project, [model], () =>
    Terminal.with(project, asking, async (terminal) => {
      await terminal.say("/pipeline plan");
      assert.doesNotMatch(await terminal.shows(/I said that I would leave it.*plan · 1\/1 think · \d+s/s), /error\b(?!: halt)/i);
      await terminal.say("/compact");
      await terminal.shows(/Compacted/);
      await terminal.say("Go on");
      await terminal.shows(/\[Pipeline Complete\].*That is all\./s);
    }),
  );
});

test("a Bash call that is not ours starts no hook", async (t) => {
  const project = await projectWith(t, "auto", think);
  const spy = join(project.home, "spy");
  project.write(spy, `#!/bin/sh\necho "$1 $2" >> ~/calls\nexec '${helper}' "$@"\n`);
  chmodSync(spy, 0o755);
  project.env.PIPELINE_HELPER = spy;
  const model: Part = function* (first) {
    yield* new Follower(claude).begin(first, "");
    yield* claude.shell("ls && git status");
    return "That is all.";
  };
  await playing(project, [model], () => claude.invoke(project, ""));
  assert.equal(project.read(join(project.home, "calls")), "hook pre-tool\nlist \nhook post-tool\nhook stop\n");
});

test("in the sandbox a run works beside a server, keeps its state file in the project, and asks at the approval", async (t) => {
  const project = await projectWith(t, "auto", { ...think, changes: "none" }, { ...push, run: "touch pushed; ! touch ~/stray" });
  delete project.env.PIPELINE_STATE_DIR;
  project.write(".claude/settings.json", { sandbox: { enabled: true, autoAllowBashIfSandboxed: true } });
  const model: Part = function* (first) {
    let reply = yield* new Follower(claude).begin(first, "plan");
    const pid = capture(/^(\d+)$/m, yield* claude.shell("printenv CLAUDE_PID"));
    assert.ok(project.has(`.pipeline/runs/.claude-pipeline-plan-${pid}.json`));
    yield { tool: "Bash", input: { command: "sleep 60", run_in_background: true } };
    while (/^ANSWER /m.test(reply)) {
      assert.doesNotMatch(reply, /\[Changed\]/);
      reply = yield* claude.shell(answerTo(reply));
    }
    return "That is all.";
  };
  await playing(project, [model], () =>
    Terminal.with(project, asking, async (terminal) => {
      await terminal.say("/pipeline plan");
      await terminal.shows(/\$ touch pushed.*Do you want to proceed/s);
      await terminal.press("Enter");
      await terminal.shows(/\[Pipeline Complete\].*That is all\./s);
    }),
  );
  assert.ok(project.has("pushed") && !project.has(join(project.home, "stray")));
  assert.match(project.helper("report"), /Approved at the host's prompt/);
});

test("in the sandbox the first call says what to do", async (t) => {
  const project = await projectWith(t, "auto", think);
  delete project.env.PIPELINE_HELPER;
  project.write(".claude/settings.json", { sandbox: { enabled: true } });
  const model: Part = function* (first) {
    assert.match(yield* new Follower(claude).begin(first, "plan"), /approve one call outside it.*dangerouslyDisableSandbox/s);
    return "That is all.";
  };
  const screen = await playing(project, [model], () =>
    Terminal.with(project, asking, async (terminal) => {
      await terminal.say("/pipeline plan");
      return terminal.shows(/That is all\./);
    }),
  );
  assert.doesNotMatch(screen, /hook error/i);
});
