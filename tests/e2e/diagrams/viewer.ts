// What a reader sees: Markdown through GitHub's own parser, and diagrams through Mermaid.
import { execFileSync } from "node:child_process";
import { JSDOM } from "jsdom";
import mermaid from "mermaid";

let drawings = 0;

export async function drawn(diagram: string): Promise<DocumentFragment> {
  const { svg } = await mermaid.render(`drawing-${++drawings}`, diagram);
  return JSDOM.fragment(svg);
}

export function rendered(markdown: string): DocumentFragment {
  const extensions = ["table", "autolink", "strikethrough", "footnotes"].flatMap((name) => ["--extension", name]);
  return JSDOM.fragment(execFileSync("cmark-gfm", ["--unsafe", ...extensions], { input: markdown, encoding: "utf8" }));
}

export function all(parent: ParentNode, selector: string): Element[] {
  return Array.from(parent.querySelectorAll(selector));
}

/** The text of each match, without the characters that only guide layout. */
export function texts(parent: ParentNode, selector: string): string[] {
  return all(parent, selector).map((element) => {
    const lines = all(element, "tspan[x]");
    const text = (lines.length > 0 ? lines : [element]).map((line) => line.textContent).join(" ");
    return text.replaceAll("\u2060", "").replaceAll("\u00a0", " ").trim();
  });
}
