import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { type Model, serving } from "../model/server.ts";
import type { Agent } from "./agent.ts";

export const repository = resolve(import.meta.dirname, "../../..");
export const helper = resolve(process.env.PIPELINE_HELPER ?? assert.fail("set PIPELINE_HELPER to the binary under test"));

const modelPort = "8080";
export const modelUrl = `http://127.0.0.1:${modelPort}`;

export interface Exit {
  status: number | null;
  stdout: string;
  stderr: string;
}

interface Installation {
  global?: boolean;
  /** More skills: the text of each, by name. */
  others?: Record<string, string>;
}

/** A scratch git project and home folder, removed when the test ends. */
export class Project {
  readonly root: string;
  readonly home: string;
  readonly env: Record<string, string>;
  readonly #scratch: string;

  constructor(test: TestContext, name = "app") {
    // Codex's sandbox can write all of /tmp, which would hide a write to the wrong place.
    this.#scratch = mkdtempSync("/var/tmp/pipeline-e2e-");
    test.after(() => rmSync(this.#scratch, { recursive: true, maxRetries: 3 }));
    this.root = join(this.#scratch, name);
    this.home = join(this.#scratch, "home");
    this.env = {
      PATH: [resolve(import.meta.dirname, "../node_modules/.bin"), process.env.PATH].join(delimiter),
      HOME: this.home,
      SHELL: "/bin/bash",
      NODE_NO_WARNINGS: "1",
      DISABLE_TELEMETRY: "1",
      PIPELINE_HELPER: helper,
      PIPELINE_STATE_DIR: join(this.root, "state"),
    };
    mkdirSync(this.home);
    mkdirSync(join(this.root, "state"), { recursive: true });
    execFileSync("git", ["init", "--quiet"], { cwd: this.root, env: this.env });
  }

  /** A project with the skill installed for these agents, and each of them pointed at the scripted model. */
  static async for(test: TestContext, agents: Agent[], { name, ...installation }: Installation & { name?: string } = {}): Promise<Project> {
    const project = new Project(test, name);
    for (const agent of agents) agent.configure(project);
    await project.#install(agents, installation);
    return project;
  }

  /** Writes text, or anything else as JSON, which is also YAML. */
  write(path: string, content: string | object): void {
    const file = resolve(this.root, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }

  read(path: string): string {
    return readFileSync(resolve(this.root, path), "utf8");
  }

  has(path: string): boolean {
    return existsSync(resolve(this.root, path));
  }

  list(path: string): string[] {
    return readdirSync(resolve(this.root, path));
  }

  remove(path: string): void {
    rmSync(resolve(this.root, path));
  }

  /** Installs this checkout's skill with the real installer. */
  async #install(agents: Agent[], { global = false, others = {} }: Installation): Promise<void> {
    const source = join(this.#scratch, "skills");
    for (const part of ["SKILL.md", "Cargo.toml", "Cargo.lock", "commands", "schema", "scripts", "src", "templates"]) {
      cpSync(join(repository, part), join(source, "pipeline", part), { recursive: true });
    }
    for (const [name, body] of Object.entries(others)) {
      this.write(join(source, name, "SKILL.md"), `---\nname: ${name}\ndescription: The ${name} skill\n---\n${body}\n`);
    }
    const scope = global ? ["--global"] : [];
    // With one agent the installer copies. With several, as most users have, it links to .agents/skills.
    const names = new Set([...agents.map((agent) => agent.installerName), "cursor"]);
    succeeded(await this.run(["skills", "add", source, "--skill", "*", "--yes", ...scope, "--agent", ...names]));
  }

  /** Calls the helper directly, expecting it to accept the call. */
  helper(...args: string[]): string {
    return succeeded(spawnSync(helper, args, { cwd: this.root, env: this.env, encoding: "utf8" }));
  }

  /** The state of each run, as the helper's history has it. */
  runStates(): string[] {
    const { runs } = JSON.parse(this.helper("history", "--json")) as { runs: { state: string }[] };
    return runs.map((run) => run.state);
  }

  /** Starts a program that can reach nothing but the model being served. */
  spawn(argv: string[]): ChildProcessWithoutNullStreams {
    const offline = [process.execPath, join(import.meta.dirname, "offline.ts"), this.#socket, modelPort];
    return spawn("unshare", ["--map-root-user", "--net", ...offline, "timeout", "12m", ...argv], { cwd: this.root, env: this.env });
  }

  async run(argv: string[], stdin = ""): Promise<Exit> {
    const child = this.spawn(argv);
    child.stdin.end(stdin);
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { status: child.exitCode, stdout, stderr };
  }

  withModel<T>(model: Model, work: () => Promise<T>): Promise<T> {
    return serving(model, this.#socket, work);
  }

  get #socket(): string {
    return join(this.#scratch, "model.sock");
  }
}

export function succeeded({ status, stdout, stderr }: Exit): string {
  assert.equal(status, 0, `exit status ${status}\n${stdout}\n${stderr}`);
  return stdout;
}
