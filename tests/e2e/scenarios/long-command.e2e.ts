import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { agents } from "../agents/all.ts";
import { converse } from "../agents/follower.ts";
import { Project } from "../agents/project.ts";

const seconds = Number(process.env.PIPELINE_LONG_SECONDS ?? 0);

describe("a long, silent command reaches its end", { concurrency: true, skip: !seconds && "set PIPELINE_LONG_SECONDS=180" }, () => {
  for (const agent of agents) {
    test(agent.name, async (t) => {
      const project = await Project.for(t, [agent]);
      const steps = [{ name: "wait", description: "Wait", run: `echo began >> work.log; sleep ${seconds}; echo ended >> work.log` }];
      project.write("workflows/slow.yaml", { name: "slow", description: "Take long", mode: "auto", steps });
      assert.match(await converse(project, agent, "slow"), /\[Pipeline Complete\]/);
      assert.equal(project.read("work.log"), "began\nended\n");
    });
  }
});
