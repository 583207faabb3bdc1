import { join } from "node:path";
import type { Agent } from "./agent.ts";
import { modelUrl, type Project, repository, succeeded } from "./project.ts";
import { capture, news, skillIn, wholeText } from "./reading.ts";

export const claude: Agent = {
  name: "claude",
  installerName: "claude-code",
  unattended: ["--allowedTools", "Bash"],

  configure(project) {
    Object.assign(project.env, {
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_TMPDIR: project.home,
    });
  },

  invoke: async (project, args) => succeeded(await project.run(["claude", "--print", ...claude.unattended], `/pipeline ${args}`)),

  *shell(command, timeout) {
    return news(yield { tool: "Bash", input: { command, timeout } });
  },

  *loadSkill(skill) {
    return news(yield { tool: "Skill", input: { skill } });
  },

  pipelineSkill: (request) => skillIn(wholeText(request), /^Base directory for this skill: (.+)/m),
};

/** Copies the settings that the manual shows. */
export function addManualsSettings(project: Project): void {
  const manual = project.read(join(repository, "docs/agents.md"));
  project.write(".claude/settings.json", capture(/^## Hooks$.*?^```json\n(.*?)^```/ms, manual));
}
