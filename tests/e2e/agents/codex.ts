import { join } from "node:path";
import type { Agent } from "./agent.ts";
import { modelUrl, succeeded } from "./project.ts";
import { capture, news, skillIn, wholeText } from "./reading.ts";

export const codex: Agent = {
  name: "codex",
  installerName: "codex",
  unattended: ["--sandbox", "workspace-write"],

  configure(project) {
    project.write(
      join(project.home, ".codex/config.toml"),
      `model = "scripted"
       model_provider = "scripted"
       model_providers.scripted = { name = "scripted", base_url = "${modelUrl}/v1" }
       analytics.enabled = false`,
    );
  },

  invoke: async (project, args) => succeeded(await project.run(["codex", "exec", ...codex.unattended], `$pipeline ${args}`)),

  *shell(cmd) {
    let printed = "";
    let chunk = news(yield { tool: "exec_command", input: { cmd } });
    for (;;) {
      printed += capture(/^Output:\n(.*)/ms, chunk);
      const session = /^Process running with session ID (\d+)/m.exec(chunk)?.[1];
      if (!session) return printed;
      chunk = news(yield { tool: "write_stdin", input: { session_id: Number(session), yield_time_ms: 30_000 } });
    }
  },

  *loadSkill(name, request) {
    const text = wholeText(request);
    const root = capture(new RegExp(`\\(file: (\\w+)/${name}/SKILL.md\\)`), text);
    const folder = capture(new RegExp(`\`${root}\` = \`(.+)\``), text);
    return yield* this.shell(`cat '${folder}/${name}/SKILL.md'`);
  },

  pipelineSkill: (request) => skillIn(wholeText(request), /<name>pipeline<\/name>\s*<path>(.+)\/SKILL.md<\/path>/),
};
