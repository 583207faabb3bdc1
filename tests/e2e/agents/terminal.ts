import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Project } from "./project.ts";

const patienceMs = 90_000;

/** Claude Code's terminal interface in tmux, as a person sees it and types into it. */
export class Terminal {
  readonly #socket: string;

  private constructor(socket: string) {
    this.#socket = socket;
  }

  /** Starts it for a user who has been through its first-run questions, and closes it after `work`. */
  static async with<T>(project: Project, flags: string[], work: (terminal: Terminal) => Promise<T>): Promise<T> {
    project.write(join(project.home, ".claude.json"), {
      hasCompletedOnboarding: true,
      bypassPermissionsModeAccepted: true,
      customApiKeyResponses: { approved: [project.env.ANTHROPIC_API_KEY] },
      projects: { [project.root]: { hasTrustDialogAccepted: true } },
    });
    const terminal = new Terminal(join(project.home, "tmux.sock"));
    const asOrdinaryUser = ["unshare", "--map-user=1000", "--map-group=1000"];
    const server = project.spawn([...asOrdinaryUser, "env", "LANG=C.UTF-8", "tmux", "-S", terminal.#socket, "-D"]);
    const closed = once(server, "close");
    await until(() => project.has(terminal.#socket), () => "tmux did not start");
    terminal.#tmux("new-session", "-d", "-x", "110", "-y", "250", "-c", project.root, "env", `PATH=${project.env.PATH}`, "claude", ...flags);
    const pid = terminal.#tmux("display-message", "-p", "#{pane_pid}").trim();
    try {
      await terminal.shows(/^❯/m);
      return await work(terminal);
    } finally {
      terminal.#tmux("kill-server");
      await closed;
      // It writes in its home folder until it has gone.
      await until(() => !isRunning(project, pid), () => "Claude Code did not end");
    }
  }

  get screen(): string {
    return this.#tmux("capture-pane", "-p", "-S", "-").replaceAll("\u00a0", " ").replace(/\n{3,}/g, "\n\n");
  }

  /** Waits for the pattern, and returns the screen. */
  async shows(pattern: RegExp): Promise<string> {
    let screen = "";
    await until(() => pattern.test((screen = this.screen)), () => `${String(pattern)} never came:\n${screen}`);
    return screen;
  }

  async say(words: string): Promise<void> {
    this.#tmux("send-keys", "-l", words);
    await until(() => this.screen.split(/^❯/m).at(-1)?.includes(words) ?? false, () => `"${words}" was not taken:\n${this.screen}`);
    await this.press("Enter");
  }

  async press(key: string): Promise<void> {
    // A key that follows text at once counts as pasted, and a new dialog ignores keys for a moment.
    await setTimeout(1000);
    this.#tmux("send-keys", key);
  }

  #tmux(...args: string[]): string {
    return execFileSync("tmux", ["-u", "-S", this.#socket, ...args], { encoding: "utf8" });
  }
}

function isRunning(project: Project, pid: string): boolean {
  try {
    return !project.read(`/proc/${pid}/stat`).includes(") Z ");
  } catch {
    return false;
  }
}

async function until(holds: () => boolean, failure: () => string): Promise<void> {
  const deadline = Date.now() + patienceMs;
  while (!holds()) {
    if (Date.now() > deadline) assert.fail(failure());
    await setTimeout(200);
  }
}
