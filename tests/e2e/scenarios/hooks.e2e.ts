import assert from "node:assert/strict";
import { test } from "node:test";
import { addManualsSettings, claude } from "../agents/claude.ts";
import { converse, Follower } from "../agents/follower.ts";
import { succeeded } from "../agents/project.ts";
import { capture, news, wholeText } from "../agents/reading.ts";
import { type Part, playing } from "../agents/script.ts";
import { assertShipped, shipProject } from "./ship.ts";

/** Starts a pipeline, and ends the turn without answering. */
function dropping(words: string): Part {
  return function* (first) {
    yield* new Follower(claude).begin(first, words);
    return "I will leave it there.";
  };
}

function saying(words: string): Part {
  // eslint-disable-next-line require-yield
  return function* () {
    return words;
  };
}

const askingForThePlace: Part = function* (request) {
  const helper = capture(/^ANSWER (\S+)/m, wholeText(request));
  const reply = yield* claude.shell(`${helper} ${capture(/`(status \w+)`/, news(request))}`);
  return yield* new Follower(claude).pickUp(request, reply);
};

test("hook stop sends Claude Code back to a run that it dropped", async (t) => {
  const project = await shipProject(t, claude);
  await playing(project, [dropping("ship"), askingForThePlace], () => claude.invoke(project, "ship"));
  assertShipped(project);
});

test("hook stop does so from a worktree, and beside a server", async (t) => {
  const project = await shipProject(t, claude);
  const straying: Part = function* (first) {
    yield* new Follower(claude).begin(first, "ship");
    const started = news(yield { tool: "Bash", input: { command: "sleep 300", run_in_background: true } });
    yield* claude.shell("git -c user.name=Test -c user.email=test@example.invalid commit -q --allow-empty -m Start && git worktree add -q task");
    yield* claude.shell("cd task");
    assert.match(yield* claude.shell("pwd"), /\/task$/m);
    assert.match(news(yield "I will leave it there."), /ship is not finished/);
    yield { tool: "TaskStop", input: { task_id: capture(/ID: (\w+)/, started) } };
    return "No.";
  };
  await playing(project, [straying], () => claude.invoke(project, "ship"));
});

test("hook stop gives up on an agent that stops again", async (t) => {
  const project = await shipProject(t, claude);
  await playing(project, [dropping("ship"), saying("No.")], () => claude.invoke(project, "ship"));
  assert.deepEqual(project.runStates(), ["waiting"]);
});

test("neither hook brings up another conversation's run", async (t) => {
  const project = await shipProject(t, claude);
  await playing(project, [dropping("ship"), saying("No.")], () => claude.invoke(project, "ship"));
  addManualsSettings(project);
  const greeting: Part = (request) => {
    assert.doesNotMatch(wholeText(request), /^NEXT /m);
    return saying("Hello.")(request);
  };
  succeeded(await playing(project, [greeting], () => project.run(["claude", "--print"], "Hello?")));
  assert.deepEqual(project.runStates(), ["waiting"]);
});

test("hook stop lets the agent stop when the run waits for the user", async (t) => {
  const project = await shipProject(t, claude);
  await playing(project, [dropping("ship --confirm")], () => claude.invoke(project, "ship --confirm"));
  assert.match(project.helper("status"), /^Proceed\?/m);
});

test("hook session-start restores the place after Claude Code compacts the conversation", async (t) => {
  const project = await shipProject(t, claude);
  const say = async (words: string) => succeeded(await project.run(["claude", "--print", "--continue", ...claude.unattended], words));
  await playing(project, [dropping("ship"), saying("No.")], () => claude.invoke(project, "ship"));
  addManualsSettings(project);
  await playing(project, [saying("<summary>We talked.</summary>")], () => say("/compact"));
  const goingOn: Part = (request) => {
    const [before = "", place = ""] = wholeText(request).split("You are in the middle of a pipeline run");
    assert.match(before, /We talked\./);
    assert.doesNotMatch(before, /^NEXT /m);
    return new Follower(claude).pickUp(request, place);
  };
  await playing(project, [goingOn], () => say("Go on."));
  assertShipped(project);
});

test("a hook in Claude Code finds the state file by its own $PPID", async (t) => {
  const project = await shipProject(t, claude);
  const command = 'cp "$PIPELINE_STATE_DIR/.claude-pipeline-ship-$PPID.json" seen.json';
  project.write(".claude/settings.json", { hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
  project.write("build-breaks", "");
  await converse(project, claude, "ship");
  const { status, steps } = JSON.parse(project.read("seen.json")) as { status: string; steps: { status: string }[] };
  assert.deepEqual([status, ...steps.map((step) => step.status)], ["halted", "completed", "failed", "pending", "pending"]);
});
