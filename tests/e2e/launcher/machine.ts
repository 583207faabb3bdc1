// A user's machine in a scratch folder, with a copy of the launcher around a tiny stand-in crate.
import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

export const repo = path.resolve(import.meta.dirname, "../../..");
export const rustBin = path.dirname(which("cargo"));
export const rustHomes = {
  CARGO_HOME: process.env.CARGO_HOME ?? path.join(os.homedir(), ".cargo"),
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? path.join(os.homedir(), ".rustup"),
};

export const embedded = ["commands/run.md", "schema/pipeline.json", "templates/workflows/deploy.yaml", "src/a/b/c.rs"];

const standIn = {
  "Cargo.toml": `[package]
name = "pipeline-helper"
version = "0.1.0"
edition = "2024"
rust-version = "1.100"

[workspace]
`,
  "Cargo.lock": `version = 4

[[package]]
name = "pipeline-helper"
version = "0.1.0"
`,
  "src/main.rs": `const _: Option<&str> = option_env!("PIPELINE_SOURCE");
fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.first().map(String::as_str) {
        Some("--version") => println!("pipeline-helper {}", env!("CARGO_PKG_VERSION")),
        Some("launcher") => print!("{}", std::env::var("PIPELINE_LAUNCHER").unwrap()),
        Some("env") => std::env::vars().for_each(|(name, value)| println!("{name}={value}")),
        Some("echo") => {
            let input = std::io::read_to_string(std::io::stdin()).unwrap();
            print!("{} {args:?} {input}", std::process::id());
            std::process::exit(7)
        }
        _ => print!(concat!(${embedded.map((file) => `include_str!("../${file}")`).join(", ")})),
    }
}
`,
  ...Object.fromEntries(embedded.map((file) => [file, "-"])),
};

/** What the stand-in prints while none of its embedded files has been edited. */
export const original = "----";

// All that the launcher may use, short of building.
const basicTools = "awk cat chmod curl cut find head mkdir mktemp mv readlink rm rmdir sed sha256sum sort tr uname xargs";

export interface Outcome {
  status: number | null;
  stdout: string;
  stderr: string;
}

export interface Call {
  /** The command before the arguments. The default is the launcher by its absolute path. */
  command?: string[];
  args?: string[];
  cwd?: string;
  env?: Record<string, string>;
  input?: string;
  uid?: number;
}

export function which(program: string): string {
  return execFileSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" }).trim();
}

export function write(file: string, content: string, mode = 0o644): string {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, content, { mode });
  return file;
}

export function entries(folder: string): string[] {
  return fs.readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
}

export function backdate(folder: string, seconds: number): void {
  const time = Date.now() / 1000 - seconds;
  for (const entry of entries(folder)) fs.utimesSync(path.join(folder, entry), time, time);
}

export function recordSource(skill: string): void {
  execFileSync(path.join(skill, "scripts/record-source"));
}

export async function until(condition: () => boolean): Promise<void> {
  while (!condition()) await sleep(20);
}

/** A script that passes for a binary of `version` and otherwise prints `label`. */
export function fakeBinary(label: string, version = "0.1.0"): string {
  return `#!/bin/sh
case $1 in
--version) echo 'pipeline-helper ${version}' ;;
launcher) printf %s "$PIPELINE_LAUNCHER" ;;
*) printf %s '${label}' ;;
esac
`;
}

export class Machine {
  readonly home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "launcher it's $a [test] é ")));
  readonly cache = path.join(this.home, ".cache/pipeline-helper");
  /** First on PATH. */
  readonly bin = path.join(this.home, "bin");
  readonly skill = this.addSkill("skill");
  readonly launcher = path.join(this.skill, "scripts/pipeline-helper");
  env: Record<string, string> = { HOME: this.home, PATH: `${this.bin}:${rustBin}:/usr/bin:/bin`, ...rustHomes };

  constructor(t: TestContext) {
    fs.mkdirSync(this.bin);
    t.after(() => {
      execFileSync("chmod", ["-R", "u+w", this.home]);
      fs.rmSync(this.home, { recursive: true });
    });
  }

  addSkill(name: string, edits: Record<string, string> = {}): string {
    const folder = path.join(this.home, name);
    fs.cpSync(path.join(repo, "scripts"), path.join(folder, "scripts"), { recursive: true });
    fs.rmSync(path.join(folder, "scripts/release-record.txt"), { force: true });
    for (const [file, content] of Object.entries({ ...standIn, ...edits })) write(path.join(folder, file), content);
    recordSource(folder);
    backdate(folder, 60);
    return folder;
  }

  edit(file: string, content: string): void {
    write(path.join(this.skill, file), content);
  }

  /** An edit as it reaches users: with its digest. */
  update(file: string, content: string): void {
    this.edit(file, content);
    recordSource(this.skill);
  }

  install(program: string, script: string): string {
    return write(path.join(this.bin, program), script, 0o755);
  }

  /** Leaves only the basic tools on PATH. */
  withoutRust(): this {
    for (const tool of basicTools.split(" ")) fs.symlinkSync(which(tool), path.join(this.bin, tool));
    this.env = { HOME: this.home, PATH: this.bin };
    return this;
  }

  start(call: Call = {}): { child: ChildProcess; outcome: Promise<Outcome> } {
    const [program = this.launcher, ...leading] = call.command ?? [];
    const child = spawn(program, [...leading, ...(call.args ?? [])], {
      cwd: call.cwd ?? this.home,
      env: { ...this.env, ...call.env },
      uid: call.uid,
      detached: true,
    });
    child.stdin.end(call.input);
    const outcome = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]).then(
      ([stdout, stderr]) => ({ status: child.exitCode, stdout, stderr }),
    );
    return { child, outcome };
  }

  run(call: Call = {}): Promise<Outcome> {
    return this.start(call).outcome;
  }

  /** The standard output of a call that must succeed. */
  async output(call: Call = {}): Promise<string> {
    const { status, stdout, stderr } = await this.run(call);
    assert.equal(status, 0, stderr);
    return stdout;
  }

  /** The message of a call that must be refused. */
  async refusal(call: Call = {}): Promise<string> {
    const { status, stdout, stderr } = await this.run(call);
    assert.deepEqual({ status, stdout }, { status: 1, stdout: "" }, stderr);
    return stderr;
  }
}
