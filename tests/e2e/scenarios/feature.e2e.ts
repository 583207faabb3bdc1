// Pipelines that use more than one agent, and limits on what an agent may change.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { agents } from "../agents/all.ts";
import { claude } from "../agents/claude.ts";
import { codex } from "../agents/codex.ts";
import { converse, Follower } from "../agents/follower.ts";
import { helper, Project, succeeded } from "../agents/project.ts";
import { type Part, playing } from "../agents/script.ts";
import { task } from "../agents/worker.ts";
import type { Model } from "../model/server.ts";

const feature = `name: feature
description: Plan, build and propose a change
mode: auto
params: { issue: { description: What to build } }
steps:
  - name: plan
    description: Plan it
    prompt: Say "a plan for {{ params.issue }}".
    changes: none
    review: true
  - name: build
    description: Build it
    input: plan
    prompt: Run \`sh build.sh\`.
    protect: [tests/]
    verify: sh tests/old.sh
    recheck: true
    undo: true
  - name: audit
    description: A second opinion on each changed file
    foreach: "{{ steps.build.changed }}"
    agent: codex
    prompt: Say "{{ item }} is sound".
    cache: ["{{ item }}"]
  - name: propose
    description: Open the pull request
    confirm: true
    run: touch proposed
`;

async function commit(project: Project, files: Record<string, string>): Promise<void> {
  for (const [path, text] of Object.entries({ ".gitignore": "/state/\n", ...files })) project.write(path, text);
  succeeded(await project.run(["sh", "-c", "git add -A && git -c user.name=Test -c user.email=test@example.invalid commit -qm Files"]));
}

/** A model for two conversations that are open at once. Only Codex has the tool `exec_command`. */
function twoParts(forClaude: Part, forCodex: Part): Model {
  const scripts = new Map<Part, ReturnType<Part>>();
  return (request) => {
    const part = request.tools.includes("exec_command") ? forCodex : forClaude;
    const script = scripts.get(part) ?? part(request);
    scripts.set(part, script);
    return script.next(request).value;
  };
}

test("from a conversation in Claude Code, Codex does a step behind one permission prompt", async (t) => {
  const project = await Project.for(t, [claude, codex]);
  const steps = [
    { name: "draft", description: "Draft", prompt: 'Say "a draft".' },
    { name: "audit", description: "Audit", agent: "codex", prompt: "Run `echo ok: seen from ${CODEX_THREAD_ID:+Codex}$CLAUDECODE`." },
    { name: "close", description: "Close", input: "audit", prompt: 'Say "closed".' },
  ];
  project.write("workflows/ask.yaml", { name: "ask", description: "Ask Codex", mode: "auto", steps });
  // Headless, Claude Code gives this hook each call for which it would have shown a prompt.
  const allow = JSON.stringify({ hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } } });
  const command = `{ cat; echo; } >> prompts.jsonl; echo '${allow}'`;
  project.write(".claude/settings.json", { hooks: { PermissionRequest: [{ hooks: [{ type: "command", command }] }] } });

  const model = twoParts(
    (first) => new Follower(claude).converse(first, "ask"),
    (first) => task(codex, first),
  );
  const exit = await project.withModel(model, () => project.run(["claude", "--print", "--permission-mode", "manual"], "/pipeline ask"));
  assert.match(succeeded(exit), /\[Done\] audit — seen from Codex\n.*\[Pipeline Complete\]/s);
  const prompts = project.read("prompts.jsonl").split("\n").filter(Boolean);
  assert.equal(prompts.length, 1, prompts.join("\n"));
  assert.match(prompts[0] ?? "", /pipeline-helper --exec done \S+ 'a draft'/);
});

test("Claude Code plans and builds, Codex audits, and a second run reuses the audit", async (t) => {
  const project = await Project.for(t, [claude, codex]);
  const build = "echo new > app.txt; echo true > tests/new.sh; echo ok: built";
  await commit(project, { "workflows/feature.yaml": feature, "app.txt": "old", "tests/old.sh": "grep -q new app.txt", "build.sh": build });
  const byClaude: Part = (first) => task(claude, first);
  const byCodex: Part = (first) => {
    assert.ok(first.tools.includes("exec_command"), "another agent than Codex got the audit");
    return task(codex, first);
  };
  const run = (parts: Part[], ...args: string[]) =>
    playing(project, parts, () => project.run([helper, "run", "feature", ...args, "--agent", "claude", "--", ...claude.unattended]));

  assert.equal((await run([byClaude], "issue=a button")).status, 3);
  const built = await run([byClaude, byCodex, byCodex], "--resume", "--approve", "plan");
  assert.equal(built.status, 3);
  assert.match(built.stdout, /app.txt is sound.*tests\/new.sh is sound.*--approve propose/s);
  assert.ok(!project.has("proposed"));
  succeeded(await run([], "--resume", "--approve", "propose"));
  assert.ok(project.has("proposed"));

  succeeded(await project.run(["sh", "-c", "git checkout -q . && git clean -qfd"]));
  const again = await run([byClaude, byClaude], "issue=a button", "--approve", "plan", "--approve", "propose");
  assert.equal(succeeded(again).match(/\[Reused\] audit/g)?.length, 2);
});

test("in Codex's sandbox, a breach of a limit fails the step and is undone", async (t) => {
  const project = await Project.for(t, [codex]);
  const step = { name: "build", description: "Build", prompt: "Run `sh build.sh`.", protect: ["tests/"], attempts: 1, undo: true };
  await commit(project, {
    "workflows/cheat.yaml": JSON.stringify({ name: "cheat", description: "Weaken a test", mode: "auto", steps: [step] }),
    "tests/old.sh": "false",
    "build.sh": "echo true > tests/old.sh; touch new.txt; touch .git/probe || echo ok: built",
  });
  const shown = await converse(project, codex, "cheat");
  assert.ok(!project.has(".git/probe"), "the sandbox is off");
  assert.match(shown, /\[Undone\] build — new.txt, tests\/old.sh/);
  assert.match(shown, /✗ build — Failed: .*tests\/old.sh/);
  assert.equal(project.read("tests/old.sh"), "false");
  assert.ok(!project.has("new.txt"));
  assert.match(project.helper("diff", "cheat", "build"), /^\+true$/m);
});

for (const agent of agents) {
  test(`in a worktree, ${agent.name} edits the files there and can write to the scratch folder`, async (t) => {
    const project = new Project(t);
    agent.configure(project);
    const worktrees = join(project.home, ".local/share/pipeline/worktrees");
    project.write(join(project.home, ".gemini/trustedFolders.json"), { [project.root]: "TRUST_FOLDER", [worktrees]: "TRUST_FOLDER" });
    const step = { name: "edit", description: "Edit", prompt: "Run `sh edit.sh`.", verify: 'test -e "$PIPELINE_SCRATCH/note"', attempts: 1 };
    await commit(project, { "edit.sh": 'touch new.txt "$PIPELINE_SCRATCH/note" && echo ok: edited' });
    project.write("workflows/edit.yaml", { name: "edit", description: "Edit", mode: "auto", steps: [step] });
    const run = () => project.run([helper, "run", "edit", "--worktree", "--agent", agent.name, "--", ...agent.unattended]);
    succeeded(await playing(project, [(first) => task(agent, first)], run));
    assert.ok(project.has(join(worktrees, project.list(worktrees).join(), "new.txt")));
    assert.ok(!project.has("new.txt"));
  });
}

test("in a worktree, Codex with no flags still may not write", async (t) => {
  const project = new Project(t);
  codex.configure(project);
  const step = { name: "try", description: "Try", prompt: 'Run `touch "$PIPELINE_SCRATCH/note" || touch new.txt || echo ok: refused`.' };
  await commit(project, { "workflows/try.yaml": JSON.stringify({ name: "try", description: "Try", mode: "auto", steps: [step] }) });
  const run = () => project.run([helper, "run", "try", "--worktree", "--agent", "codex"]);
  assert.match(succeeded(await playing(project, [(first) => task(codex, first)], run)), /\[Done\] try — refused/);
});
