// The cache never serves a binary of other source, and works where it cannot be written.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { type Call, Machine, backdate, embedded, original, recordSource } from "./machine.ts";

const needsBuild = /cargo was not found/;
const check = { command: ["skill/scripts/record-source", "--check"] };

test("an update of any embedded file is built, whatever the files' times", async (t) => {
  const machine = new Machine(t);
  await machine.output();
  for (const [index, file] of embedded.entries()) {
    machine.update(file, "x");
    backdate(machine.skill, 3600);
    assert.equal(await machine.output(), "x".repeat(index + 1).padEnd(embedded.length, "-"));
  }
});

const changes: Record<string, string> = {
  "an edited manifest": "echo >> Cargo.toml",
  "an edited lock file": "echo >> Cargo.lock",
  "an added file": "touch src/a/b/new.rs",
  "a removed file": "rm commands/run.md",
  "a renamed file": "mv templates/workflows/deploy.yaml templates/workflows/ship.yaml",
};
for (const [name, script] of Object.entries(changes)) {
  test(`${name} fails the check until it is recorded, and then the old binary is not run`, async (t) => {
    const machine = new Machine(t);
    await machine.output();
    execFileSync("sh", ["-ec", script], { cwd: machine.skill });
    assert.match(await machine.refusal(check), /Run scripts\/record-source/);
    recordSource(machine.skill);
    await machine.output(check);
    assert.match(await machine.withoutRust().refusal(), needsBuild);
  });
}

test("a copy that was edited before its first call says so once, and other copies do not get its binary", async (t) => {
  const machine = new Machine(t);
  machine.edit("commands/run.md", "x");
  assert.match((await machine.run()).stderr, /has been edited[^]*scripts\/record-source/);
  assert.deepEqual(await machine.run(), { status: 0, stdout: "x---", stderr: "" });
  assert.equal(await machine.output({ command: [`${machine.addSkill("copy")}/scripts/pipeline-helper`] }), original);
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

test("two folders of one version keep their own binaries", async (t) => {
  const machine = new Machine(t);
  const other = `${machine.addSkill("other", { "src/a/b/c.rs": "x" })}/scripts/pipeline-helper`;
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
});

test("XDG_CACHE_HOME moves the cache, and with no HOME either the call says so", async (t) => {
  const machine = new Machine(t);
  await machine.output({ env: { XDG_CACHE_HOME: path.join(machine.home, "elsewhere") } });
  assert.ok(fs.existsSync(path.join(machine.home, "elsewhere/pipeline-helper/bin")));
  assert.ok(!fs.existsSync(machine.cache));
  assert.match(await machine.refusal({ env: { HOME: "" } }), /Set HOME or XDG_CACHE_HOME/);
});

test("a new build clears out binaries that have not run for three months", async (t) => {
  const machine = new Machine(t);
  const binaries = path.join(machine.cache, "bin");
  const launcherOf = (mark: string) => `${machine.addSkill(mark, { "commands/run.md": mark })}/scripts/pipeline-helper`;
  await machine.output({ command: [launcherOf("u")] });
  backdate(binaries, 100 * 86400);
  fs.renameSync(binaries, `${binaries}-unused`);
  await machine.output({ command: [launcherOf("k")] });
  backdate(binaries, 80 * 86400);
  execFileSync("sh", ["-c", 'mv "$0"-unused/* "$0"', binaries]);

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
  assert.match(await machine.refusal(sandbox(machine)), /cannot be written\.\n.*approve one call outside it.*\n.*Claude Code.*Codex/);
});
