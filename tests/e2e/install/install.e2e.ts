// Every way of installing, with the real installer and the real crate. One file, so that the builds take turns.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { entries, write } from "../launcher/machine.ts";
import { Origin, User, cache, scratch } from "./user.ts";

const origin = new Origin("origin");
const host = origin.owner.run("rustc", ["--print", "host-tuple"]).stdout.trim();

after(() => {
  fs.rmSync(scratch, { recursive: true });
});

function skillIn(base: string, agentFolder = ".agents"): string {
  return path.join(base, agentFolder, "skills/pipeline");
}

function launcherOf(skill: string): string {
  return path.join(skill, "scripts/pipeline-helper");
}

/** Makes a first call that has to compile this copy of the source, and checks that the copy stays as it was. */
function buildFrom(user: User, skill: string): void {
  fs.rmSync(path.join(cache, "bin"), { recursive: true, force: true });
  const before = entries(skill);
  const { stdout, stderr } = user.run(launcherOf(skill), ["--version"]);
  assert.match(stdout, /^pipeline-helper \S+\n$/);
  assert.match(stderr, /building version/);
  assert.deepEqual(entries(skill), before);
}

test("into a path with spaces, inside another Cargo workspace", () => {
  const user = new User("a user with a workspace");
  write(path.join(user.project, "Cargo.toml"), '[workspace]\nresolver = "3"\nmembers = ["app"]\n');
  write(path.join(user.project, "app/Cargo.toml"), '[package]\nname = "app"\nedition = "2024"\n');
  write(path.join(user.project, "app/src/lib.rs"), "");
  user.addSkill(origin);
  buildFrom(user, skillIn(user.project));
  user.runPipeline(launcherOf(skillIn(user.project, ".claude")));

  assert.ok(!fs.existsSync(path.join(user.project, "target")));
  const { stdout } = user.run("cargo", ["tree", "--workspace", "--prefix", "none"]);
  assert.match(stdout, /^app [^\n]*\n$/);
});

for (const scope of ["project", "home"] as const) {
  for (const copied of [false, true]) {
    test(`${scope === "home" ? "globally" : "for a project"}, ${copied ? "copied" : "linked"}`, () => {
      const user = new User(`${scope}-${String(copied)}`);
      user.addSkill(origin, ...(scope === "home" ? ["-g"] : []), ...(copied ? ["--copy"] : []));
      assert.equal(fs.lstatSync(skillIn(user[scope], ".claude")).isSymbolicLink(), !copied);
      for (const folder of [".agents", ".claude"]) {
        user.runPipeline(launcherOf(skillIn(user[scope], folder)));
      }
    });
  }
}

test("what is installed is one valid skill", () => {
  const user = new User("validator");
  user.addSkill(origin);
  const skill = skillIn(user.project);
  // The standard has no `hooks`. Claude Code reads that key, and the other agents ignore it.
  const file = path.join(skill, "SKILL.md");
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(/^hooks:.*\n( .*\n)*/m, ""));
  assert.match(user.run("agentskills", ["validate", skill]).stdout, /Valid skill/);
  assert.deepEqual(entries(skill).filter((file) => path.basename(file) === "SKILL.md"), ["SKILL.md"]);
});

test("an update with the same version runs the new source, and finishes a run of the old", () => {
  const changing = new Origin("changing");
  const user = new User("updater");
  const launcher = launcherOf(skillIn(user.project, ".claude"));
  const news = "A line that came with the update.";
  user.addSkill(changing);
  assert.ok(!user.run(launcher, ["guide", "run"]).stdout.includes(news));
  const started = user.run(launcher, ["start", "greet"]).stdout;

  fs.appendFileSync(path.join(changing.folder, "commands/run.md"), `\n${news}\n`);
  changing.commit();
  user.addSkill(changing);
  assert.ok(user.run(launcher, ["guide", "run"]).stdout.includes(news));
  user.runPipeline(launcher, started);
});

test("the launcher's digest covers every file that the compiler read, and the crate tracks it", () => {
  const { owner, folder } = origin;
  owner.run(launcherOf(folder), ["--version"]);
  const hashed = owner.run("sh", ["-c", ". scripts/launcher/source.sh; source_files"], folder).stdout.split("\n");
  const depInfo = entries(path.join(cache, "build"))
    .filter((file) => /pipeline_helper-\w+\.d$/.test(file))
    .map((file) => fs.readFileSync(path.join(cache, "build", file), "utf8"))
    .join("\n");
  const read = [...depInfo.matchAll(/^([^#\n].*):$/gm)].map(([, file = ""]) => path.normalize(file));
  assert.ok(read.includes("commands/run.md"), depInfo);
  assert.deepEqual(read.filter((file) => !hashed.includes(file)), []);
  assert.match(depInfo, /^# env-dep:PIPELINE_SOURCE=/m);
});

/** Installs with cargo, on the dependencies that the launcher has compiled, and returns the binary. */
function cargoInstall(user: User, ...source: string[]): string {
  user.env.CARGO_BUILD_BUILD_DIR = path.join(cache, "build");
  const linking = user.run("sh", ["-c", '. scripts/launcher/build.sh; link_settings "$0"', host], origin.folder).stdout;
  const asTheLauncher = ["--locked", "--target", host, "--config", linking];
  const { stderr } = user.run("cargo", ["install", ...asTheLauncher, "--root", user.home, ...source]);
  assert.match(stderr, /Compiling pipeline-helper/);
  return path.join(user.home, "bin/pipeline-helper");
}

test("cargo install --git gives a binary that works alone, and through the launcher as PIPELINE_HELPER", () => {
  const user = new User("cargo-git");
  const binary = cargoInstall(user, "--git", origin.url, "pipeline-helper");
  user.runPipeline(binary);

  user.addSkill(origin);
  user.env.XDG_CACHE_HOME = path.join(user.home, "empty cache");
  user.env.PIPELINE_HELPER = binary;
  const launcher = launcherOf(skillIn(user.project));
  assert.equal(user.run(launcher, ["--version"]).stderr, "");
  user.runPipeline(launcher);
});

test("the crate from cargo package builds outside the checkout, and its binary needs no other file", () => {
  const user = new User("cargo-package");
  const unpacked = path.join(user.home, "unpacked");
  user.run("cargo", ["package", "--locked", "--no-verify", "--target-dir", unpacked], origin.folder);
  user.run("sh", ["-c", "tar -xzf package/*.crate --strip-components 1"], unpacked);
  const binary = cargoInstall(user, "--path", unpacked);
  fs.rmSync(unpacked, { recursive: true });

  user.runPipeline(binary);
  assert.match(user.run(binary, ["list"]).stdout, /auto-dev/);
});
