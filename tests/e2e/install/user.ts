// Users who install this checkout from a git URL. They share one cache, so dependencies compile once.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { recordSource, repo, rustHomes, write } from "../launcher/machine.ts";

export const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "pipeline-install-")));
export const cache = path.join(scratch, "shared cache/pipeline-helper");

const pipeline = `name: greet
description: Greet whoever a command names
mode: auto
steps:
  - name: who
    description: Name someone
    run: echo world
  - name: greeting
    description: Write a greeting
    input: who
    prompt: Greet them.
  - name: save
    description: Save it
    input: greeting
    run: cat > greeting.txt
`;

export class User {
  readonly home: string;
  readonly project: string;
  readonly env: NodeJS.ProcessEnv;

  constructor(name: string) {
    this.home = path.join(scratch, name);
    this.project = path.join(this.home, "project");
    const inherited = Object.entries(process.env).filter(([key]) => !/^(PIPELINE_|XDG_|CLAUDE_|CODEX_|GIT_)/.test(key));
    this.env = {
      ...Object.fromEntries(inherited),
      ...rustHomes,
      HOME: this.home,
      XDG_CACHE_HOME: path.dirname(cache),
      PIPELINE_STATE_DIR: this.home,
      DISABLE_TELEMETRY: "1",
    };
    write(path.join(this.project, "workflows/greet.yaml"), pipeline);
  }

  /** Runs a command that must succeed. */
  run(program: string, args: string[], cwd = this.project): { stdout: string; stderr: string } {
    const { status, stdout, stderr, error } = spawnSync(program, args, { cwd, env: this.env, encoding: "utf8" });
    assert.ifError(error);
    assert.equal(status, 0, `${program} ${args.join(" ")}\n${stdout}${stderr}`);
    return { stdout, stderr };
  }

  addSkill(origin: Origin, ...flags: string[]): void {
    const agents = ["claude-code", "cursor", "codex", "gemini-cli", "opencode", "windsurf"];
    this.run(path.join(repo, "tests/e2e/node_modules/.bin/skills"), ["add", origin.url, "-a", ...agents, "-y", ...flags]);
  }

  /** Takes `greet` to its end, answering with the commands that the helper prints, as an agent does. */
  runPipeline(helper: string, gate = this.run(helper, ["start", "greet"]).stdout): void {
    const greeting = path.join(this.project, "greeting.txt");
    fs.rmSync(greeting, { force: true });
    const prompt = this.answer(helper, gate);
    assert.match(prompt, /^\| world$/m);
    assert.match(this.answer(helper, prompt), /^STATE completed$/m);
    assert.equal(fs.readFileSync(greeting, "utf8").trim(), "hello world");
  }

  private answer(helper: string, reply: string): string {
    const command = /^ANSWER (.*)$/m.exec(reply)?.[1];
    assert.ok(command !== undefined && command.includes(helper), reply);
    return this.run("sh", ["-c", command.replace(/<[^>]+>/, "hello world")]).stdout;
  }
}

/** A git repository with the checkout's files as they are now. */
export class Origin {
  readonly owner: User;
  readonly folder: string;
  readonly url: string;

  constructor(name: string) {
    this.owner = new User(name);
    this.folder = path.join(this.owner.home, "pipeline");
    this.url = pathToFileURL(this.folder).href;
    const files = this.owner.run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], repo).stdout;
    for (const file of files.split("\0")) {
      // With a release record the launcher would fetch a published binary instead of building this source.
      if (file === "" || file === "scripts/release-record.txt" || !fs.existsSync(path.join(repo, file))) continue;
      fs.cpSync(path.join(repo, file), path.join(this.folder, file), { verbatimSymlinks: true });
    }
    this.git("init");
    this.commit();
  }

  commit(): void {
    recordSource(this.folder);
    this.git("add", "--all");
    this.git("-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Publish");
  }

  git(...args: string[]): string {
    return this.owner.run("git", args, this.folder).stdout;
  }
}
