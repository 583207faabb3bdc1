import { join } from "node:path";
import { converseOverAcp } from "./acp.ts";
import type { Agent } from "./agent.ts";
import { modelUrl } from "./project.ts";
import { news, skillIn } from "./reading.ts";

export const gemini: Agent = {
  name: "gemini",
  installerName: "gemini-cli",
  unattended: ["--approval-mode", "yolo"],

  configure(project) {
    Object.assign(project.env, { GOOGLE_GEMINI_BASE_URL: modelUrl, GEMINI_API_KEY: "dummy" });
    project.write(join(project.home, ".gemini/trustedFolders.json"), { [project.root]: "TRUST_FOLDER" });
    project.write(join(project.home, ".gemini/settings.json"), {
      model: { name: "gemini-2.5-flash" },
      security: { auth: { selectedType: "gemini-api-key" } },
      privacy: { usageStatisticsEnabled: false },
    });
  },

  // Gemini asks before the first `--exec` in every approval mode, and its plain headless mode has no way to say yes.
  invoke: (project, args) => converseOverAcp(project, ["gemini", "--acp"], `/pipeline ${args}`),

  *shell(command) {
    const result = news(yield { tool: "run_shell_command", input: { command } });
    // A refusal comes bare.
    return /^Output: (.*?)\n(Exit Code|Process Group PGID): /ms.exec(result)?.[1] ?? result;
  },

  *loadSkill(name) {
    return news(yield { tool: "activate_skill", input: { name } });
  },

  *pipelineSkill(request) {
    return skillIn(yield* this.loadSkill("pipeline", request), /<available_resources>.*?^(\/[^\n]+)\/$/ms);
  },
};
