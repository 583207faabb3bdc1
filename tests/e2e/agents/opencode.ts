import { join } from "node:path";
import type { Agent } from "./agent.ts";
import { modelUrl, succeeded } from "./project.ts";
import { news, skillIn, wholeText } from "./reading.ts";

export const opencode: Agent = {
  name: "opencode",
  installerName: "opencode",
  unattended: [],

  configure(project) {
    project.env.OPENCODE_DISABLE_MODELS_FETCH = "1";
    project.write(join(project.home, ".config/opencode/opencode.json"), {
      model: "scripted/scripted",
      autoupdate: false,
      share: "disabled",
      provider: {
        scripted: { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${modelUrl}/v1`, apiKey: "dummy" }, models: { scripted: {} } },
      },
    });
  },

  invoke: async (project, args) => succeeded(await project.run(["opencode", "run", "--command", "pipeline", ...(args.match(/\S+/g) ?? [])])),

  *shell(command, timeout) {
    return news(yield { tool: "bash", input: { command, timeout } });
  },

  *loadSkill(name) {
    return news(yield { tool: "skill", input: { name } });
  },

  pipelineSkill: (request) => skillIn(wholeText(request), /^Base directory for this skill: (.+)/m),
};
