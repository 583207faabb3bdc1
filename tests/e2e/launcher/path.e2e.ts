// When a binary on PATH is used.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Machine, fakeBinary, original, write } from "./machine.ts";

function installEarlier(machine: Machine, label: string): void {
  const earlier = Date.now() / 1000 - 600;
  fs.utimesSync(machine.install("pipeline-helper", fakeBinary(label)), earlier, earlier);
}

test("a binary of this version is used without Rust, and from then on without any other tool", async (t) => {
  const machine = new Machine(t).withoutRust();
  installEarlier(machine, "on path");
  assert.deepEqual(await machine.run(), { status: 0, stdout: "on path", stderr: "" });
  assert.equal(await machine.output({ env: { PATH: "/nonexistent" } }), "on path");
});

test("the search passes other versions, launchers, wrappers of launchers and relative folders", async (t) => {
  const machine = new Machine(t).withoutRust();
  const place = (folder: string, script: string) =>
    path.dirname(write(path.join(machine.home, folder, "pipeline-helper"), script, 0o755));
  place("relative", fakeBinary("relative"));
  const folders = [
    path.dirname(machine.launcher),
    path.join(machine.addSkill("other"), "scripts"),
    place("wrapper", '#!/bin/sh\nexec "$HOME/skill/scripts/pipeline-helper" "$@"\n'),
    place("longer", fakeBinary("longer", "0.1.0-rc1")),
    "relative",
    place("right", fakeBinary("right")),
    machine.bin,
  ];
  assert.equal(await machine.output({ env: { PATH: folders.join(":") } }), "right");
});

test("a binary that is replaced by another version is dropped", async (t) => {
  const machine = new Machine(t);
  installEarlier(machine, "on path");
  assert.equal(await machine.output(), "on path");
  machine.install("pipeline-helper", fakeBinary("upgraded", "0.2.0"));
  assert.equal(await machine.output(), original);
});

test("after the source changes, the binary is passed over until it is installed again", async (t) => {
  const machine = new Machine(t).withoutRust();
  installEarlier(machine, "old");
  assert.equal(await machine.output(), "old");
  machine.edit("commands/run.md", "x");
  assert.match(await machine.refusal(), /not using .*pipeline-helper: the skill's source has changed/);
  machine.install("pipeline-helper", fakeBinary("new"));
  assert.equal(await machine.output(), "new");
});

test("the cache comes before PATH, and an edit does not fall back on an older binary there", async (t) => {
  const machine = new Machine(t);
  await machine.output();
  installEarlier(machine, "old");
  machine.edit("commands/run.md", "-");
  assert.equal(await machine.output(), original);
  machine.edit("commands/run.md", "x");
  assert.equal(await machine.output(), "x---");
});
