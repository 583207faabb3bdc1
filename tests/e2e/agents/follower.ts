import assert from "node:assert/strict";
import type { Request } from "../model/dialect.ts";
import type { Agent, Script } from "./agent.ts";
import type { Project } from "./project.ts";
import { capture, news, wholeText } from "./reading.ts";
import { playing } from "./script.ts";

const longestTimeLimitMs = 600_000;

export interface Outcome {
  failed: boolean;
  summary: string;
}

/**
 * A scripted model that follows the skill. It knows no path, verb or ticket: it reads them in what the agent sends.
 * Its only ability is to obey "run `COMMAND`", in a prompt, a skill's text or the reason for a retry.
 */
export class Follower {
  /** The helper's replies, as the agent passed them on. */
  readonly replies: string[] = [];
  readonly #agent: Agent;
  readonly #relayed: string[] = [];
  #first: Request = { messages: [], tools: [] };

  constructor(agent: Agent) {
    this.#agent = agent;
  }

  /** Does all that the user's words call for, and returns the lines for the user. */
  *converse(first: Request, words: string): Script<string> {
    return yield* this.follow(yield* this.begin(first, words));
  }

  /** Makes the call that the skill's table gives for the user's words, and returns the reply. */
  *begin(first: Request, words: string): Script<string> {
    this.#first = first;
    assert.ok(wholeText(first).includes(words), `the agent did not pass on "${words}"`);
    const found = this.#agent.pipelineSkill(first);
    const { folder, text } = "folder" in found ? found : yield* found;
    const helper = capture(/`([^`\n]+\/scripts\/pipeline-helper'?)`/, text).replace("${CLAUDE_SKILL_DIR}", folder);
    return yield* this.call([/^[^'].*\s/.test(helper) ? quoted(helper) : helper, ...route(text, words)].join(" "));
  }

  /** The skill's loop. Where a reply says to ask, the user has agreed to its first answer. */
  *follow(reply: string): Script<string> {
    while (/^ANSWER /m.test(reply)) reply = yield* this.answer(reply);
    return this.relay();
  }

  /** Does the first action of a reply, answers it, and returns the next reply. */
  *answer(reply: string): Script<string> {
    const action = capture(/^(NEXT.*?)^ANSWER /ms, reply);
    let command = capture(/^ANSWER (.*)/m, reply);
    if (command.includes("'<result>'")) {
      const { failed, summary } = yield* work(this.#agent, this.#first, action);
      if (failed) command = `${capture(/^(.*pipeline-helper'?) /, command)} ${capture(/^ {2}or: (.*?'<error>')/m, reply)}`;
      command = command.replace(/'<\w+>'/, () => quoted(summary));
    }
    return yield* this.call(command, action.includes("raise your time limit") ? longestTimeLimitMs : undefined);
  }

  *call(command: string, timeoutMs?: number): Script<string> {
    const reply = yield* this.#agent.shell(command, timeoutMs);
    this.replies.push(reply);
    this.#relayed.push(capture(/^(.*?)(?:\nNEXT|\nSTATE|$)/s, reply));
    return reply;
  }

  /** The lines for the user that have not been passed on yet. */
  relay(): string {
    return this.#relayed.splice(0).join("\n");
  }
}

/** Invokes the skill in a new conversation, and returns what the user is shown. */
export function converse(project: Project, agent: Agent, words: string, follower = new Follower(agent)): Promise<string> {
  return playing(
    project,
    (first) => follower.converse(first, words),
    () => agent.invoke(project, words),
  );
}

/** Does a task. A command reports by printing `ok: …` or `broken: …`. */
export function* work(agent: Agent, first: Request, task: string): Script<Outcome> {
  const skill = /^Use the skill (\S+)/m.exec(task)?.[1];
  const text = skill ? yield* agent.loadSkill(skill, first) : (/^RETRY.*/ms.exec(task)?.[0] ?? task);
  const command = /run `(.+?)`/i.exec(text)?.[1];
  if (!command) return { failed: false, summary: capture(/Say "(.+?)"/, text) };
  const printed = yield* agent.shell(command);
  return { failed: /^broken: /m.test(printed), summary: capture(/^(?:ok|broken): (.*)/m, printed) };
}

/** Ends the model's turn with these words, and returns what the agent says next. */
export function* endTurn(words: string): Script<string> {
  return news(yield words);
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
