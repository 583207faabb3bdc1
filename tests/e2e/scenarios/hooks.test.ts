import assert from "node:assert/strict";
import { test } from "node:test";
import { claude } from "../agents/claude.ts";
import { converse } from "../agents/follower.ts";
import { shipProject } from "./ship.ts";

test("a hook finds the state file by its own $PPID", async (t) => {
  const project = await shipProject(t, claude);
  const command = 'cp "$PIPELINE_STATE_DIR/.claude-pipeline-ship-$PPID.json" seen.json';
  project.write(".claude/settings.json", { hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } });
  project.write("build-breaks", "");
  await converse(project, claude, "ship");
  const { status, steps } = JSON.parse(project.read("seen.json")) as { status: string; steps: { status: string }[] };
  assert.deepEqual([status, ...steps.map((step) => step.status)], ["halted", "completed", "failed", "pending", "pending"]);
});
