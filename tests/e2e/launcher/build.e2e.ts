// Building from source, with the real cargo.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Machine, entries, original, rustBin, rustHomes, until, which, write } from "./machine.ts";

const waits = { timeout: 300_000 };

/** Holds every compile of the crate until `release`. */
function holdCompiler(machine: Machine) {
  const log = write(path.join(machine.home, "compiles"), "");
  const hold = write(path.join(machine.home, "hold"), "");
  machine.env.RUSTC_WRAPPER = machine.install(
    "held-rustc",
    `#!/bin/sh
case $* in *'--crate-name pipeline_helper'*)
  printf x >> "$HOME/compiles"
  while [ -e "$HOME/hold" ]; do sleep 0.05; done ;;
esac
exec "$@"
`,
  );
  const compiles = () => fs.statSync(log).size;
  return {
    compiles,
    reached: () => until(() => compiles() > 0),
    release: () => {
      fs.rmSync(hold);
    },
  };
}

test("a build writes nothing into the skill's folder or the project, and leaves no scratch", async (t) => {
  const machine = new Machine(t);
  const before = entries(machine.home);
  assert.equal(await machine.output(), original);
  assert.deepEqual(entries(machine.home).filter((entry) => !entry.startsWith(".cache")), before);
  assert.deepEqual(entries(path.join(machine.cache, "tmp")), []);
});

test("the user's cargo settings and the project's toolchain do not misplace the binary", async (t) => {
  const machine = new Machine(t);
  const stray = path.join(machine.home, "stray");
  const settings = `[build]\ntarget-dir = "${stray}"\nbuild-dir = "${stray}"\ntarget = "wasm32-unknown-unknown"\n`;
  write(path.join(machine.home, ".cargo/config.toml"), settings);
  const project = path.join(machine.home, "project");
  write(path.join(project, "rust-toolchain.toml"), '[toolchain]\npath = "/nonexistent"\n');
  write(path.join(project, ".cargo/config.toml"), '[build]\nrustflags = ["--no-such-flag"]\n');
  const env = { CARGO_TARGET_DIR: stray, CARGO_BUILD_BUILD_DIR: stray, CARGO_BUILD_TARGET: "wasm32-wasip1" };
  assert.equal(await machine.output({ cwd: project, env }), original);
  assert.ok(!fs.existsSync(stray));
});

for (const hasStaticLibc of [true, false]) {
  test(`${hasStaticLibc ? "with" : "without"} a static C library, the binary needs no relocating`, async (t) => {
    const machine = new Machine(t);
    if (!hasStaticLibc) {
      machine.install("cc", `#!/bin/sh\n[ "$1" = -print-file-name=libc.a ] && echo libc.a || exec ${which("cc")} "$@"\n`);
    }
    assert.equal(await machine.output(), original);
    const headers = await machine.output({ command: ["sh", "-c", 'readelf -l "$0"/bin/*/pipeline-helper', machine.cache] });
    assert.match(headers, /file type is EXEC/);
    assert.equal(headers.includes("INTERP"), !hasStaticLibc);
  });
}

test("four first calls at once all succeed on one compile", waits, async (t) => {
  const machine = new Machine(t);
  const compiler = holdCompiler(machine);
  const calls = Promise.all([1, 2, 3, 4].map(() => machine.output()));
  await compiler.reached();
  await until(() => fs.readdirSync(path.join(machine.cache, "tmp")).length === 4);
  compiler.release();
  assert.deepEqual(await calls, [original, original, original, original]);
  assert.equal(compiler.compiles(), 1);
});

test("first calls at once from different sources each get their own binary", async (t) => {
  const machine = new Machine(t);
  const marks = ["a", "b", "c", "d"];
  const skills = marks.map((mark) => machine.addSkill(mark, { "commands/run.md": mark }));
  const outputs = await Promise.all(skills.map((skill) => machine.output({ command: [`${skill}/scripts/pipeline-helper`] })));
  assert.deepEqual(outputs, ["a---", "b---", "c---", "d---"]);
});

for (const signal of ["SIGINT", "SIGTERM", "SIGKILL"] as const) {
  test(`the call after a build that was ended by ${signal} succeeds`, waits, async (t) => {
    const machine = new Machine(t);
    const compiler = holdCompiler(machine);
    const { child, outcome } = machine.start();
    await compiler.reached();
    assert.ok(child.pid);
    process.kill(-child.pid, signal);
    assert.equal((await outcome).stdout, "");
    assert.equal(fs.readdirSync(path.join(machine.cache, "tmp")).length, signal === "SIGKILL" ? 1 : 0);
    compiler.release();
    assert.equal(await machine.output(), original);
  });
}

test("when only the launcher is killed, the next call takes up the build that it left running", waits, async (t) => {
  const machine = new Machine(t);
  const compiler = holdCompiler(machine);
  const first = machine.start();
  await compiler.reached();
  first.child.kill("SIGKILL");
  const second = machine.output();
  compiler.release();
  assert.equal(await second, original);
  await first.outcome;
  assert.equal(compiler.compiles(), 1);
});

test("source that is edited during its build is not cached under its old digest", waits, async (t) => {
  const machine = new Machine(t);
  const compiler = holdCompiler(machine);
  const refusal = machine.refusal();
  await compiler.reached();
  machine.edit("commands/run.md", "x");
  compiler.release();
  assert.match(await refusal, /the source changed during the build/);
  machine.edit("commands/run.md", "-");
  assert.equal(await machine.output(), original);
});

test("a failed build shows cargo's error and does not run the previous binary", async (t) => {
  const machine = new Machine(t);
  await machine.output();
  machine.update("src/main.rs", "fn main() { undefined() }");
  assert.match(await machine.refusal(), /cannot find function `undefined`[^]*the build failed/);
});

test("without cargo it says what to install", async (t) => {
  const message = await new Machine(t).withoutRust().refusal();
  assert.match(message, /needs Rust 1\.100 or later, and cargo was not found\.\n.*https:\/\/sh\.rustup\.rs/);
});

test("with too old a cargo it names both versions and the fix", async (t) => {
  const machine = new Machine(t);
  for (const version of ["1.9.0", "1.99.1"]) {
    machine.install("cargo", `#!/bin/sh\necho 'release: ${version}'\n`);
    assert.match(await machine.refusal(), new RegExp(`needs Rust 1\\.100 or later, and .*cargo is ${version}\\.\n.*rustup update`));
  }
});

test("a Rust that is installed but not yet on PATH is used", async (t) => {
  const machine = new Machine(t);
  fs.mkdirSync(path.join(machine.home, ".cargo"));
  fs.symlinkSync(rustBin, path.join(machine.home, ".cargo/bin"));
  machine.env = { HOME: machine.home, PATH: "/usr/bin:/bin", RUSTUP_HOME: rustHomes.RUSTUP_HOME };
  assert.equal(await machine.output(), original);
});

test("without a linker it says what to install", async (t) => {
  const machine = new Machine(t).withoutRust();
  const message = await machine.refusal({ env: { ...rustHomes, PATH: `${machine.bin}:${rustBin}` } });
  assert.match(message, /cc was not found[^]*build-essential[^]*xcode-select --install/);
});
