/** Text that means something to Mermaid, Markdown or HTML. */
export const hostile = [
  `"double" 'single' "]) --> x["`,
  "a; b: c #35; #quot; &amp; &#60; ﬂ°°60¶ß",
  "%% note %%{init: {'theme': 'dark'}}%%",
  "<b>bold</b> <img src=x> <br> <!-- </table>",
  "`code` ``` **bold** _it_ ~~gone~~ [a](b) ![c](d) [^1]",
  "end",
  "one\nend\n```\n# two\n---\nsection three",
  "漢字 한글 🎉 é שלום",
  "turn direction LR and direction TB",
  "style a fill:#f00; classDef b color:#00f; :::c",
  "$$x^2$$ fa:fa-car \\n \\* a|b \\| c\\",
  "https://example.com/a_b www.example.com/c_d me@example.com @team fixes #1",
  "1. first",
];

export function oneLine(text: string): string {
  return text.replaceAll("\n", " ");
}
