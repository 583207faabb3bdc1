// The pipeline that most scenarios run: a skill step, a command, a prompt whose `verify` fails once, and a plain prompt.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import type { Agent } from "../agents/agent.ts";
import { Project } from "../agents/project.ts";

const ship = `name: ship
description: Write notes, build and sign
mode: auto
steps:
  - name: notes
    description: Write the notes
    skill: scribe
  - name: build
    description: Build it
    input: notes
    run: test ! -e build-breaks && tee built.txt && echo build >> work.log
  - name: sign
    description: Sign it
    input: build
    prompt: Run \`sh tool.sh sign\`.
    verify: test -e sealed || { echo 'No seal; run \`sh tool.sh seal\`'; exit 1; }
  - name: post
    description: Post it
    prompt: Run \`sh tool.sh post\`.
`;

const tool = `if [ -e "$1-breaks" ]; then echo "broken: $1 can't be done"; exit 1; fi
echo "$1" >> work.log
if [ "$1" = seal ]; then touch sealed; fi
echo "ok: $1 isn't \\$HOME"
`;

export async function shipProject(test: TestContext, ...agents: Agent[]): Promise<Project> {
  const project = await Project.for(test, agents, { others: { scribe: "Run `sh tool.sh notes`." } });
  project.write("workflows/ship.yaml", ship);
  project.write("tool.sh", tool);
  return project;
}

/** Each piece of work was done once and in order, and the skill's result reached the command as it was typed. */
export function assertShipped(project: Project): void {
  assert.deepEqual(project.runStates(), ["completed"]);
  assert.equal(project.read("work.log"), "notes\nbuild\nsign\nseal\npost\n");
  assert.equal(project.read("built.txt").trim(), "notes isn't $HOME");
  assert.deepEqual(project.list("state"), []);
}
