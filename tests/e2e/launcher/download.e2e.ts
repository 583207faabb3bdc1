// Released binaries: scripts/record-release, and the launcher against a server on loopback.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { type TestContext, test } from "node:test";
import { Machine, fakeBinary, original, write } from "./machine.ts";

const thisPlatform = execFileSync("uname", ["-sm"], { encoding: "utf8" }).trim().replace(" ", "-");
const released = fakeBinary("released");

type Reply = (response: http.ServerResponse) => void;

/** Records a release of the stand-in and serves it, behind a redirect as GitHub does. */
async function release(t: TestContext, { platforms = ["Another-system", thisPlatform], binary = released } = {}) {
  const machine = new Machine(t);
  const host: { requests: string[]; reply: Reply } = { requests: [], reply: (response) => response.end(binary) };
  const server = http.createServer((request, response) => {
    if (request.url === "/storage") {
      host.reply(response);
      return;
    }
    host.requests.push(request.url ?? "");
    response.writeHead(302, { location: "/storage" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());

  for (const platform of platforms) write(path.join(machine.home, "dist", `pipeline-helper-${platform}`), binary);
  const url = `http://127.0.0.1:${String((server.address() as AddressInfo).port)}/v0.1.0`;
  machine.edit("scripts/release-record.txt", await machine.output({ command: ["skill/scripts/record-release", url, "dist"] }));
  return { machine, host };
}

test("without Rust, this platform's binary is downloaded once", async (t) => {
  const { machine, host } = await release(t);
  const first = await machine.withoutRust().run();
  assert.equal(first.stdout, "released");
  assert.match(first.stderr, /downloading version 0\.1\.0 from http:\/\/127\.0\.0\.1/);
  assert.deepEqual(await machine.run(), { status: 0, stdout: "released", stderr: "" });
  assert.deepEqual(host.requests, [`/v0.1.0/pipeline-helper-${thisPlatform}`]);
});

test("with Rust, the download still comes first, also for several calls at once", async (t) => {
  const { machine } = await release(t);
  assert.deepEqual(await Promise.all([1, 2, 3].map(() => machine.output())), ["released", "released", "released"]);
});

const faults: Record<string, [Reply, RegExp]> = {
  "a wrong sum": [
    (response) => response.end('#!/bin/sh\n: > "$HOME/ran"\n'),
    /wrong SHA-256 and was discarded\.\n {2}expected [0-9a-f]{64}\n {2}received [0-9a-f]{64}/,
  ],
  "a cut connection": [
    (response) => response.writeHead(200, { "content-length": released.length }).write(released.slice(0, 20), () => response.destroy()),
    /the download failed/,
  ],
  "a short file that the server calls whole": [(response) => response.end(released.slice(0, -1)), /wrong SHA-256/],
  "a missing file": [(response) => response.writeHead(404).end(), /404[^]*the download failed/],
};
for (const [name, [reply, message]] of Object.entries(faults)) {
  test(`${name} is neither run nor kept, and the next call tries again`, async (t) => {
    const { machine, host } = await release(t);
    const intact = host.reply;
    host.reply = reply;
    assert.match(await machine.withoutRust().refusal(), message);
    assert.ok(!fs.existsSync(path.join(machine.home, "ran")));
    assert.ok(!fs.existsSync(path.join(machine.cache, "bin")));
    host.reply = intact;
    assert.equal(await machine.output(), "released");
  });
}

test("a download that does not run here gives way to a build", async (t) => {
  const { machine } = await release(t, { binary: "#!/nonexistent/loader\n" });
  const { stdout, stderr } = await machine.run();
  assert.match(stderr, /does not run here[^]*building/);
  assert.equal(stdout, original);
});

test("source that changed after the release is built, not downloaded", async (t) => {
  const { machine, host } = await release(t);
  machine.update("commands/run.md", "x");
  assert.equal(await machine.output(), "x---");
  assert.deepEqual(host.requests, []);
});

test("a platform with no released binary is built", async (t) => {
  const { machine, host } = await release(t, { platforms: ["Another-system"] });
  assert.equal(await machine.output(), original);
  assert.deepEqual(host.requests, []);
});

test("a hook downloads nothing", async (t) => {
  const { machine, host } = await release(t);
  assert.equal(await machine.output({ args: ["hook", "stop"] }), "");
  assert.deepEqual(host.requests, []);
});

test("without curl it says so", async (t) => {
  const { machine } = await release(t);
  fs.rmSync(path.join(machine.withoutRust().bin, "curl"));
  assert.match(await machine.refusal(), /the download needs curl/);
});

test("record-release refuses a folder with no binaries", async (t) => {
  const message = await new Machine(t).refusal({ command: ["skill/scripts/record-release", "http://127.0.0.1", "bin"] });
  assert.match(message, /has no pipeline-helper-PLATFORM file/);
});
