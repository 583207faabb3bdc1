import assert from "node:assert/strict";
import { test } from "node:test";
import { Project } from "../agents/project.ts";
import { hostile, oneLine } from "./hostile.ts";
import { all, drawn, rendered, texts } from "./viewer.ts";

const command = (name: string, run = "true") => ({ name, description: name, run });

function write(project: Project, pipeline: object): void {
  project.write("workflows/main.yaml", { name: "main", description: "Main", mode: "auto", error: "continue", ...pipeline });
}

/** Makes a call, and returns the ticket of the action that it opens. */
function call(project: Project, ...args: string[]): string {
  const { actions } = JSON.parse(project.helper("--exec", "--json", ...args)) as { actions: { ticket: string }[] };
  return actions[0]?.ticket ?? "";
}

/** The table's rows, without the column of times. */
function rows(page: DocumentFragment): string[][] {
  return all(page, "tbody tr").map((row) => texts(row, "td").toSpliced(4, 1));
}

function timeline(page: DocumentFragment): Promise<DocumentFragment> {
  return drawn(page.querySelector("code.language-mermaid")?.textContent ?? assert.fail("the report has no timeline"));
}

test("the report has a row and a bar for nested steps, items and finally, whatever their names", async (t) => {
  const project = new Project(t);
  const flaky = { ...command("section", "test -e once || { touch once; exit 4; }"), attempts: 2 };
  write(project, {
    steps: [
      { ...command("title"), foreach: ["a.rs", { id: 7 }], verify: "true" },
      { name: "gantt", description: "Group", parallel: [{ name: "click", description: "Group", steps: [flaky] }, command("end", "exit 3")] },
      { ...command("excludes"), when: "false" },
    ],
    finally: [command("weekday")],
  });
  call(project, "start", "main");
  const page = rendered(project.helper("report"));
  assert.deepEqual(texts(page, "h2"), ["main: completed-with-failures"]);
  assert.deepEqual(rows(page), [
    ["title", "✓ completed", "", "1", "2 items"],
    ["title[1] a.rs", "✓ completed", "verified", "1", ""],
    ['title[2] {"id":7}', "✓ completed", "verified", "1", ""],
    ["gantt", "✗ failed", "", "1", "gantt/end: exit status 3"],
    ["gantt/click", "✓ completed", "", "1", ""],
    ["gantt/click/section", "✓ completed", "exit status 0", "2", "Earlier attempt: exit status 4"],
    ["gantt/end", "✗ failed", "", "1", "exit status 3"],
    ["excludes", "⊘ skipped", "", "", "Condition not met: false"],
    ["weekday", "✓ completed", "exit status 0", "1", ""],
  ]);

  const svg = await timeline(page);
  const bars = ["✓ title", "✓ title[1]", "✓ title[2]", "✗ gantt", "✓ gantt/click", "✓ gantt/click/section", "✗ gantt/end", "✓ weekday"];
  assert.deepEqual(texts(svg, "text[data-id]").sort(), bars.sort());
  assert.equal(all(svg, "rect.crit0").length, 2);
  for (const bar of all(svg, "rect.task")) assert.ok(Number(bar.getAttribute("width")) >= 0, bar.outerHTML);
  const ticks = texts(svg, ".tick text");
  assert.ok(ticks.length > 1 && new Set(ticks).size === ticks.length, `the axis reads ${ticks.join(" ")}`);
});

for (const text of hostile) {
  test(`in the report, ${JSON.stringify(text)} stays text`, async (t) => {
    const project = new Project(t);
    write(project, {
      params: { text: { description: "Text" } },
      steps: [
        { name: "each", description: text, foreach: [text], prompt: "Work" },
        { name: "guarded", description: text, condition: "it rains", prompt: "Work" },
        { name: "broken", description: text, prompt: "Work" },
      ],
    });
    let ticket = call(project, "start", "main", `text=${text}`);
    for (const answer of ["done", "skip", "fail"]) ticket = call(project, answer, ticket, text);

    const page = rendered(project.helper("report"));
    const line = oneLine(text);
    assert.deepEqual(texts(page, "td *"), ["each", "each[1]", "guarded", "broken"], "only the steps' names are marked up");
    assert.deepEqual(texts(page, "p :not(code)"), []);
    assert.ok(texts(page, "p").includes(`Params: text=${line}`));
    assert.deepEqual(rows(page).slice(1), [
      [`each[1] ${line}`, "✓ completed", "claimed", "1", line],
      ["guarded", "⊘ skipped", "", "", `Condition not met: "it rains" — ${line}`],
      ["broken", "✗ failed", "", "1", line],
    ]);
    assert.doesNotMatch(page.textContent, /[@#]\w/, "GitHub would find a mention or an issue");
    assert.deepEqual(texts(await timeline(page), "text[data-id]").sort(), ["✓ each", "✓ each[1]", "✗ broken"]);
  });
}

test("the report of a long run fits a comment, and keeps its failures and its outer steps", async (t) => {
  const project = new Project(t);
  const noisy = `test -e "$ITEM.$N" || { touch "$ITEM.$N"; echo '${"@a|".repeat(200)}' >&2; exit 1; }`;
  const foreach = Array.from({ length: 20 }, (_, index) => `item-${index}`);
  const loops = ["a", "b", "c", "d"].map((name) => ({ ...command(name, noisy), foreach, env: { N: name }, attempts: 2 }));
  write(project, { steps: [...loops, { name: "last", description: "Last", steps: [command("broken", "false")] }, command("after")] });
  call(project, "start", "main");

  const markdown = project.helper("report");
  assert.ok(Buffer.byteLength(markdown) < 65_536, `${Buffer.byteLength(markdown)} bytes`);
  const page = rendered(markdown);
  const steps = texts(page, "td code");
  assert.deepEqual(steps.filter((step) => !step.includes("[")), ["a", "b", "c", "d", "last", "last/broken", "after"]);
  assert.ok(texts(page, "p").includes(`${87 - steps.length} more are in report --json.`));
  assert.ok(texts(await timeline(page), "text[data-id]").includes("✓ after"));
});
