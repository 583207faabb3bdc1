// How the launcher hands over to the binary.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Machine, entries, fakeBinary, original, which, write } from "./machine.ts";

for (const shell of [["dash"], ["bash"], ["bash", "--posix"], ["busybox", "sh"], ["zsh", "--emulate", "sh"]]) {
  test(`under ${shell.join(" ")} it builds once, then starts no other process, and notices an update`, async (t) => {
    const machine = new Machine(t);
    const command = [...shell, machine.launcher];
    const first = await machine.run({ command });
    assert.equal(first.stdout, original, first.stderr);
    assert.match(first.stderr, /^pipeline-helper: building version 0\.1\.0 .*\n.*\npipeline-helper: ready\.\n$/);

    const trace = path.join(machine.home, "trace");
    const second = await machine.run({ command: ["strace", "-f", "-o", trace, "-e", "trace=process", ...command] });
    assert.deepEqual(second, { status: 0, stdout: original, stderr: "" });
    const calls = fs.readFileSync(trace, "utf8").match(/\b(execve|v?fork|clone3?)(?=\()/g);
    assert.deepEqual(calls, ["execve", "execve"]);

    machine.update("commands/run.md", "x");
    assert.equal(await machine.output({ command }), "x---");
  });
}

test("the binary gets the process, arguments, input and exit status, on the first call and later", async (t) => {
  const machine = new Machine(t);
  for (let call = 0; call < 2; call++) {
    const { child, outcome } = machine.start({ args: ["echo", "", "a b", "*", "$x"], input: "typed\n" });
    const { status, stdout } = await outcome;
    assert.equal(stdout, `${String(child.pid)} ["echo", "", "a b", "*", "$x"] typed\n`);
    assert.equal(status, 7);
  }
});

test("the binary's environment is the caller's plus PIPELINE_LAUNCHER", async (t) => {
  const machine = new Machine(t);
  const env = { root: "mine", cache: "mine", version: "mine", CDPATH: "/usr" };
  const direct = await machine.output({ command: ["sh", "-c", "exec env"], env });
  const expected = [...direct.split("\n"), `PIPELINE_LAUNCHER=${machine.launcher}`].sort();
  for (let call = 0; call < 2; call++) {
    assert.deepEqual((await machine.output({ args: ["env"], env })).split("\n").sort(), expected);
  }
});

test("PIPELINE_LAUNCHER is the path as called, made absolute, on every route", async (t) => {
  const machine = new Machine(t);
  const { home, skill, bin } = machine;
  fs.symlinkSync("skill", path.join(home, "linked"));
  fs.symlinkSync("../linked/scripts/pipeline-helper", path.join(bin, "pipeline-helper"));
  const override = write(path.join(home, "override"), fakeBinary("override"), 0o755);
  const calls = [
    { command: [`${home}/linked/scripts/pipeline-helper`], expected: `${home}/linked/scripts/pipeline-helper` },
    { command: ["./linked/scripts/pipeline-helper"], expected: `${home}/linked/scripts/pipeline-helper` },
    { command: ["../skill/scripts/pipeline-helper"], cwd: bin, expected: `${bin}/../skill/scripts/pipeline-helper` },
    { command: ["sh", "pipeline-helper"], cwd: `${skill}/scripts`, expected: machine.launcher },
    { command: ["pipeline-helper"], expected: `${bin}/pipeline-helper` },
  ];
  for (const { expected, ...call } of calls) {
    fs.rmSync(path.join(machine.cache, "bin"), { recursive: true, force: true });
    for (const PIPELINE_HELPER of ["", "", override]) {
      const env = { PIPELINE_HELPER, PIPELINE_LAUNCHER: "/inherited" };
      assert.equal(await machine.output({ ...call, args: ["launcher"], env }), expected);
    }
  }
});

test("PIPELINE_HELPER comes before the cache", async (t) => {
  const machine = new Machine(t);
  await machine.output();
  write(path.join(machine.home, "mine"), fakeBinary("override", "9.9.9"), 0o755);
  assert.equal(await machine.output({ env: { PIPELINE_HELPER: "mine" } }), "override");
});

test("a PIPELINE_HELPER that is no binary is refused", async (t) => {
  const machine = new Machine(t);
  const otherLauncher = path.join(machine.addSkill("other"), "scripts/pipeline-helper");
  for (const PIPELINE_HELPER of ["missing", machine.home, "skill/Cargo.toml", machine.launcher, otherLauncher]) {
    assert.match(await machine.refusal({ env: { PIPELINE_HELPER } }), /PIPELINE_HELPER is .* or unset it/);
  }
  assert.deepEqual(entries(machine.home).filter((entry) => entry.startsWith(".cache")), []);
});

test("a pipeline-helper on PATH is not used", async (t) => {
  const machine = new Machine(t);
  machine.install("pipeline-helper", fakeBinary("of unknown source"));
  assert.equal(await machine.output(), original);
});

test("a hook or a status bar with no binary takes its input, builds nothing and says nothing", async (t) => {
  const machine = new Machine(t);
  const hook = { args: ["hook", "pre-tool"], input: "x".repeat(1_000_000) };
  const silence = { status: 0, stdout: "", stderr: "" };
  const settings: Record<string, string>[] = [{}, { HOME: "" }, { PIPELINE_HELPER: "missing" }];
  for (const env of settings) assert.deepEqual(await machine.run({ ...hook, env }), silence);
  assert.deepEqual(await machine.run({ args: ["status", "--line"] }), silence);
  assert.ok(!fs.existsSync(machine.cache));

  await machine.output();
  assert.equal(await machine.output({ args: hook.args }), original);
  machine.update("commands/run.md", "x");
  assert.deepEqual(await machine.run(hook), silence);
});

test("with shasum in place of sha256sum, as on macOS, the digest is the same", async (t) => {
  const machine = new Machine(t).withoutRust();
  fs.rmSync(path.join(machine.bin, "sha256sum"));
  for (const tool of ["dirname", "grep", "shasum"]) fs.symlinkSync(which(tool), path.join(machine.bin, tool));
  await machine.output({ command: ["skill/scripts/record-source", "--check"] });
});
