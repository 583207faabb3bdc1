import assert from "node:assert/strict";
import type { Request } from "../model/dialect.ts";
import type { Agent, Script } from "./agent.ts";
import type { Project } from "./project.ts";
import { capture, usersLines, wholeText } from "./reading.ts";
import { playing } from "./script.ts";
import { work } from "./worker.ts";

const longestTimeLimitMs = 600_000;

/** A scripted model that follows the skill. It knows no path, verb or ticket: it reads them in what the agent sends. */
export class Follower {
  readonly #agent: Agent;
  readonly #relayed: string[] = [];
  #first: Request = { messages: [], tools: [] };

  constructor(agent: Agent) {
    this.#agent = agent;
  }

  /** Does all that the user's words call for, and returns the lines for the user. */
  *converse(first: Request, words: string): Script<string> {
    return yield* this.#follow(yield* this.begin(first, words));
  }

  /** Makes the call that the skill's table gives for the user's words, and returns the reply. */
  *begin(first: Request, words: string): Script<string> {
    this.#first = first;
    assert.ok(wholeText(first).includes(words), `the agent did not pass on "${words}"`);
    const found = this.#agent.pipelineSkill(first);
    const { folder, text } = "folder" in found ? found : yield* found;
    const helper = capture(/`([^`\n]+\/scripts\/pipeline-helper'?)`/, text).replace("${CLAUDE_SKILL_DIR}", folder);
    return yield* this.#call([/^[^'].*\s/.test(helper) ? quoted(helper) : helper, ...route(text, words)].join(" "));
  }

  /** Goes on from a reply that came some other way than by a call. */
  pickUp(request: Request, reply: string): Script<string> {
    this.#first = request;
    return this.#follow(reply);
  }

  /** The skill's loop. Where a reply says to ask, the user has agreed to its first answer. */
  *#follow(reply: string): Script<string> {
    while (/^ANSWER /m.test(reply)) reply = yield* this.#answer(reply);
    return this.#relayed.join("\n");
  }

  /** Does the first action of a reply, answers it, and returns the next reply. */
  *#answer(reply: string): Script<string> {
    const action = capture(/^(NEXT.*?)^ANSWER /ms, reply);
    let command = capture(/^ANSWER (.*)/m, reply);
    if (command.includes("'<result>'")) {
      const { failed, summary } = yield* work(this.#agent, this.#first, action);
      if (failed) command = `${capture(/^(.*pipeline-helper'?) /, command)} ${capture(/^ {2}or: (.*?'<error>')/m, reply)}`;
      command = command.replace(/'<\w+>'/, () => quoted(summary));
    }
    return yield* this.#call(command, action.includes("raise your time limit") ? longestTimeLimitMs : undefined);
  }

  *#call(command: string, timeoutMs?: number): Script<string> {
    const reply = yield* this.#agent.shell(command, timeoutMs);
    if (!reply.includes("do not relay")) this.#relayed.push(usersLines(reply));
    return reply;
  }
}

/** Invokes the skill in a new conversation, and returns what the user is shown. */
export function converse(project: Project, agent: Agent, words: string): Promise<string> {
  return playing(project, [(first) => new Follower(agent).converse(first, words)], () => agent.invoke(project, words));
}

function route(skill: string, words: string): string[] {
  const [first = "", ...rest] = words.split(" ");
  const rows = Array.from(skill.matchAll(/^\| (.+?) \| (.+?) \|$/gm), ([, typed = "", call = ""]) => ({ typed, call }));
  const row = rows.find(({ typed }) => typed.includes(first ? `\`${first}\`` : "none"));
  if (row) return [row.call.startsWith("that verb") ? first : capture(/`(.+?)`/, row.call), ...rest.map(quoted)];
  const byName = rows.find(({ typed }) => typed.startsWith("NAME")) ?? assert.fail(`no row for a name in:\n${skill}`);
  return [capture(/`(\w+) NAME`/, byName.call), ...[first, ...rest].map(quoted)];
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
