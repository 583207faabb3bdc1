import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { Project, repository } from "../agents/project.ts";
import { hostile, oneLine } from "./hostile.ts";
import { all, drawn, texts } from "./viewer.ts";

const bold = "[font-weight=bold]";

const command = (name: string) => ({ name, description: `Do ${name}`, run: "true" });

function graph(t: TestContext, pipeline: object, ...params: string[]): Promise<DocumentFragment> {
  const project = new Project(t);
  project.write("workflows/main.yaml", { name: "main", description: "Main", ...pipeline });
  project.write("workflows/inner.yaml", { name: "inner", description: "Inner", steps: [command("html")], finally: [command("sweep")] });
  return drawn(project.helper("show", "main", "--graph", ...params));
}

/** Each visible arrow, by the names at its ends. */
function arrows(svg: DocumentFragment): string[] {
  const name = (id = "") => texts(svg, `[data-id="${id}"] tspan`)[0];
  return all(svg, ".edge:not(.edge-thickness-invisible)").map((edge) => {
    const [, from, to] = edge.getAttribute("data-id")?.split("_") ?? [];
    return `${name(from)} ${edge.classList.contains("edge-pattern-dotted") ? "⇢" : "→"} ${name(to)}`;
  });
}

test("the graph has nested groups, parallel, foreach, a sub-pipeline and finally", async (t) => {
  const tests = { name: "tests", description: "Test", verify: "true", attempts: 2, steps: [command("build"), command("end")] };
  const svg = await graph(t, {
    steps: [
      command("changed"),
      { name: "review", description: "Review", foreach: "changed", skill: "reviewer" },
      { name: "checks", description: "Check", parallel: [command("lint"), tests, { name: "docs", description: "Docs", pipeline: "inner" }] },
      { ...command("subgraph"), when: 'steps.changed.output != ""', otherwise: "stop", confirm: true },
    ],
    finally: [command("tidy")],
  });
  assert.deepEqual(texts(svg, ".cluster text").sort(), ["checks", "docs", "finally", "finally", "tests"]);
  assert.deepEqual(texts(svg, ".node text").sort(), [
    "Check in parallel",
    "Docs pipeline inner",
    "Test verified · up to 2 attempts",
    "build Do build",
    "changed Do changed",
    "end Do end",
    "html Do html",
    "lint Do lint",
    "review Review skill reviewer · for each item of changed",
    'subgraph Do subgraph when steps.changed.output != "" · otherwise stop · asks first',
    "sweep Do sweep",
    "tidy Do tidy",
  ]);
  assert.deepEqual(arrows(svg).sort(), [
    "build → end",
    "changed → review",
    "checks → subgraph",
    "html ⇢ finally",
    "review → checks",
    "subgraph ⇢ finally",
  ]);
});

for (const text of hostile) {
  test(`in the graph, ${JSON.stringify(text)} stays text`, async (t) => {
    const step = { name: "step", description: text, condition: text, prompt: "Work" };
    const steps = [{ name: "group", description: "{{ params.text }}", steps: [step] }];
    const svg = await graph(t, { params: { text: { description: "Text" } }, steps }, `text=${text}`);
    assert.deepEqual(texts(svg, `.node ${bold}`), ["step"]);
    assert.deepEqual(texts(svg, ".node text").sort(), [oneLine(text), `step ${oneLine(text)} if ${oneLine(text)}`].sort());
  });
}

test("each template's graph has all its steps", async (t) => {
  const project = new Project(t);
  const folder = `${repository}/templates/workflows`;
  for (const file of project.list(folder)) {
    const names = Array.from(project.read(`${folder}/${file}`).matchAll(/^ +- name: (\S+)/gm), (match) => match[1]);
    const svg = await drawn(project.helper("show", file.replace(".yaml", ""), "--dir", folder, "--graph"));
    assert.deepEqual(texts(svg, bold).filter((name) => name !== "finally").sort(), names.sort());
  }
});
