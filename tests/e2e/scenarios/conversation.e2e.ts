import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { agents } from "../agents/all.ts";
import { converse } from "../agents/follower.ts";
import { assertShipped, shipProject } from "./ship.ts";

for (const [index, agent] of agents.entries()) {
  const next = agents[(index + 1) % agents.length] ?? agent;

  describe(agent.name, () => {
    test("lists the pipelines", async (t) => {
      const project = await shipProject(t, agent);
      assert.match(await converse(project, agent, ""), /^\| ship +\| Write notes, build and sign \| 4 +\|$/m);
    });

    test("runs a skill step, a command and a verify", async (t) => {
      const project = await shipProject(t, agent);
      const shown = await converse(project, agent, "ship");
      assert.match(shown, /^\[Pipeline\] ship .*\$ test ! -e build-breaks.*\[Done\] notes.*\[Done\] build.*\[Done\] sign.*\[Pipeline Complete\]/ms);
      assert.doesNotMatch(shown, /\[Warning\]/);
      assertShipped(project);
    });

    test(`halts at a command, resumes in a new conversation, fails a step, and leaves the rest to ${next.name}`, async (t) => {
      const project = await shipProject(t, agent, next);
      project.write("build-breaks", "");
      assert.match(await converse(project, agent, "ship"), /\[Pipeline Halted\] ship.*✗ build — Failed: exit status 1/s);
      assert.deepEqual(project.runStates(), ["halted"]);

      project.remove("build-breaks");
      project.write("post-breaks", "");
      assert.match(await converse(project, agent, "resume"), /Halted at: Step 2\/4.*\[Done\] build.*✗ post — Failed: post can't be done/s);
      assert.equal(project.list("state").length, 1);

      project.remove("post-breaks");
      assert.match(await converse(project, next, "resume"), /Halted at: Step 4\/4.*\[Pipeline Complete\]/s);
      assertShipped(project);
    });
  });
}
