// The cache never serves a binary of other source, and works where it cannot be written.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { type Call, Machine, backdate, embedded, original } from "./machine.ts";

const needsBuild = /cargo was not found/;

test("an edit to any embedded file is built, each straight after the last call", async (t) => {
  const machine = new Machine(t);
  await machine.output();
  for (const [index, file] of embedded.entries()) {
    machine.edit(file, "x");
    assert.equal(await machine.output(), "x".repeat(index + 1).padEnd(embedded.length, "-"));
  }
});

const changes: Record<string, string> = {
  "an edited manifest": "echo >> Cargo.toml",
  "an edited lock file": "echo >> Cargo.lock",
  "an added file": "touch -t 200101010000 src/a/b/new.rs",
  "a removed file": "rm commands/run.md",
  "a renamed file": "mv templates/workflows/deploy.yaml templates/workflows/ship.yaml",
  "an older copy restored with its times": "echo >> src/main.rs; find . -exec touch -t 200101010000 {} +",
  "an edit that was made before the last call and copied in with its time":
    "echo >> src/main.rs; touch -d '30 seconds ago' src/main.rs",
};
for (const [name, script] of Object.entries(changes)) {
  test(`the old binary is not run after ${name}`, async (t) => {
    const machine = new Machine(t);
    await machine.output();
    execFileSync("sh", ["-ec", script], { cwd: machine.skill });
    assert.match(await machine.withoutRust().refusal(), needsBuild);
  });
}

test("a file dated in the future does not hide an edit", async (t) => {
  const machine = new Machine(t);
  backdate(machine.skill, -3600);
  await machine.output();
  machine.edit("commands/run.md", "x");
  assert.equal(await machine.output(), "x---");
});

test("the same source needs no build: in another folder, touched, or beside other files", async (t) => {
  const machine = new Machine(t);
  await machine.output();
  machine.withoutRust();
  const copy = machine.addSkill("copy", { "README.md": "new", "src/.DS_Store": "junk" });
  assert.equal(await machine.output({ command: [`${copy}/scripts/pipeline-helper`] }), original);
  backdate(machine.skill, 0);
  assert.equal(await machine.output(), original);
});

test("two folders of one version keep their own binaries, even with one launcher hard-linked", async (t) => {
  const machine = new Machine(t);
  const other = `${machine.addSkill("other", { "src/a/b/c.rs": "x" })}/scripts/pipeline-helper`;
  fs.rmSync(other);
  fs.linkSync(machine.launcher, other);
  for (let round = 0; round < 2; round++) {
    assert.equal(await machine.output(), original);
    assert.equal(await machine.output({ command: [other] }), "---x");
  }
});

test("any part of the cache can be deleted", async (t) => {
  const machine = new Machine(t);
  await machine.output();
  for (const part of fs.readdirSync(machine.cache)) {
    fs.rmSync(path.join(machine.cache, part), { recursive: true });
    assert.equal(await machine.output(), original, part);
  }
  fs.rmSync(path.join(machine.cache, "stamps"), { recursive: true });
  machine.edit("commands/run.md", "x");
  assert.equal(await machine.output(), "x---");
});

test("XDG_CACHE_HOME moves the cache, and with no HOME either the call says so", async (t) => {
  const machine = new Machine(t);
  await machine.output({ env: { XDG_CACHE_HOME: path.join(machine.home, "elsewhere") } });
  assert.ok(fs.existsSync(path.join(machine.home, "elsewhere/pipeline-helper/bin")));
  assert.ok(!fs.existsSync(machine.cache));
  assert.match(await machine.refusal({ env: { HOME: "" } }), /Set HOME or XDG_CACHE_HOME/);
});

test("a new build clears out binaries that are a month old and that no folder uses", async (t) => {
  const machine = new Machine(t);
  const kept = machine.addSkill("kept", { "commands/run.md": "k" });
  const removed = machine.addSkill("removed", { "commands/run.md": "r" });
  for (const skill of [kept, removed]) await machine.output({ command: [`${skill}/scripts/pipeline-helper`] });
  fs.rmSync(removed, { recursive: true });
  const binaries = path.join(machine.cache, "bin");
  backdate(binaries, 40 * 86400);

  await machine.output();
  const left = fs.readdirSync(binaries).map((key) => execFileSync(path.join(binaries, key, "pipeline-helper")).toString());
  assert.deepEqual(left.sort(), [original, "k---"]);
});

/** Makes the home folder read-only. Root ignores that, so its calls are made as nobody. */
function sandbox(machine: Machine): Call {
  machine.withoutRust();
  execFileSync("chmod", ["-R", "a+rX,a-w", machine.home]);
  return process.getuid?.() === 0 ? { uid: 65534 } : {};
}

test("in a sandbox a built binary is found, also from a folder that was never called", async (t) => {
  const machine = new Machine(t);
  await machine.output();
  const copy = `${machine.addSkill("copy")}/scripts/pipeline-helper`;
  const call = sandbox(machine);
  for (const launcher of [machine.launcher, copy]) {
    assert.deepEqual(await machine.run({ ...call, command: [launcher] }), { status: 0, stdout: original, stderr: "" });
  }
});

test("in a sandbox a first call asks for one call outside it", async (t) => {
  const machine = new Machine(t);
  assert.match(await machine.refusal(sandbox(machine)), /cannot be written\.\n.*approve one call outside the sandbox/);
});
