// The installer copies this whole repository into a project. The project's own tools must take no notice of it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, describe, test } from "node:test";
import { repo, write } from "../launcher/machine.ts";
import { Origin, User, scratch } from "./user.ts";

const modules = path.join(repo, "tests/e2e/node_modules");

const projectFiles = {
  ".gitignore": ".pytest_cache\ntarget\n",
  "package.json": '{\n  "name": "own",\n  "workspaces": [\n    "**"\n  ]\n}\n',
  "pnpm-workspace.yaml": 'packages: ["**"]\n',
  "own-package/package.json": '{\n  "name": "own-package"\n}\n',
  "eslint.config.mjs": `import js from "@eslint/js";
import ts from "typescript-eslint";
export default [js.configs.recommended, ...ts.configs.recommended];
`,
  "tsconfig.json": "{}\n",
  "own.ts": "export const own = 1;\n",
  // It passes under each of the three runners.
  "own.test.js": 'globalThis.test?.("own", () => {});\n',
  "test_own.py": "def test_own():\n    pass\n",
  "Cargo.toml": '[workspace]\nresolver = "3"\nmembers = ["own-crate"]\n',
  "own-crate/Cargo.toml": '[package]\nname = "own-crate"\nedition = "2024"\n',
  "own-crate/src/lib.rs": "",
};

interface Tool {
  /** A command that names what it finds. */
  command: string;
  /** One of the project's own files, as the command names it. */
  finds: string;
  /** A file that it would find in the skill. The tools with none keep out of hidden folders. */
  bait?: [file: string, content: string];
}

const tools: Tool[] = [
  { command: "vitest run --globals --reporter verbose", finds: "own.test.js", bait: ["a.test.ts", ""] },
  { command: "jest", finds: "own.test.js", bait: ["a/package.json", '{ "name": "own" }'] },
  { command: "eslint --format json", finds: "own.ts", bait: ["a.ts", ""] },
  { command: "tsc --noEmit --listFiles", finds: "own.ts" },
  { command: "node --test", finds: "own.test.js" },
  { command: "npm pkg get name --workspaces", finds: "own-package" },
  { command: "pnpm list --recursive --depth -1", finds: "own-package" },
  { command: "pytest", finds: "test_own.py" },
  { command: "ruff check --show-files", finds: "test_own.py", bait: ["a.py", ""] },
  { command: "cargo test --workspace", finds: "own_crate" },
];

const ours = /skills\/pipeline|pipeline[-_](helper|fuzz)|e2e/;
const origin = new Origin("origin");

after(() => {
  fs.rmSync(scratch, { recursive: true });
});

for (const flags of [[], ["--copy"]]) {
  describe(flags.length === 0 ? "linked" : "copied into each agent's folder", () => {
    const user = new User(`user${flags.join("")}`);
    const skill = path.join(user.project, ".agents/skills/pipeline");
    for (const [file, content] of Object.entries(projectFiles)) write(path.join(user.project, file), content);
    fs.symlinkSync(modules, path.join(user.home, "node_modules"));
    user.env.PATH = `${modules}/.bin:${user.env.PATH ?? ""}`;
    // With this set, `node --test` takes itself for a part of this test and runs nothing.
    delete user.env.NODE_TEST_CONTEXT;
    user.addSkill(origin, ...flags);

    function run(command: string): { status: number | null; output: string } {
      const { status, stdout, stderr } = spawnSync("sh", ["-c", command], { cwd: user.project, env: user.env, encoding: "utf8" });
      return { status, output: (stdout + stderr).replaceAll(fs.realpathSync(modules), "") };
    }

    for (const { command, finds, bait } of tools) {
      test(`${command} passes, and finds only the project's files`, (t) => {
        const { status, output } = run(command);
        assert.equal(status, 0, output);
        assert.ok(output.includes(finds), output);
        assert.doesNotMatch(output, ours);

        if (bait === undefined || flags.length > 0) return;
        const file = write(path.join(skill, bait[0]), bait[1]);
        t.after(() => {
          fs.rmSync(file);
        });
        assert.match(run(command).output, ours);
      });
    }

    test("with one config for all folders, as before version 10, eslint has nothing to report", () => {
      assert.deepEqual(run("eslint --config eslint.config.mjs"), { status: 0, output: "" });
    });

    test("prettier would change nothing, thanks to .prettierrc", () => {
      assert.deepEqual(run("prettier --list-different ."), { status: 0, output: "" });
      assert.match(run("prettier --list-different --no-config .").output, ours);
    });
  });
}
