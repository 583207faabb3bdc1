import type { Move, Request } from "../model/dialect.ts";
import type { Project } from "./project.ts";

/** A model's side of a conversation: it makes a move and receives the agent's next request. */
export type Script<Result> = Generator<Move, Result, Request>;

export interface Skill {
  folder: string;
  text: string;
}

/** How to drive one agent, and how a model uses that agent's tools. */
export interface Agent {
  /** The program, and its name in `run --agent`. */
  name: string;
  /** Its name in `skills add --agent`. */
  installerName: string;
  /** The flags with which a user lets it run commands unattended. */
  unattended: string[];
  /** Points the agent at the scripted model, with a dummy key and no telemetry. */
  configure(project: Project): void;
  /** Invokes the skill in a new conversation, as a user who allows commands. Returns what the user is shown. */
  invoke(project: Project, args: string): Promise<string>;
  /** Runs a command to its end, and returns what it printed. */
  shell(command: string, timeoutMs?: number): Script<string>;
  /** Returns a skill's text. */
  loadSkill(name: string, request: Request): Script<string>;
  /** Finds the pipeline skill in what the agent sent, loading it if that is left to the model. */
  pipelineSkill(request: Request): Script<Skill> | Skill;
}
