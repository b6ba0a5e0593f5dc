// It runs before the dependencies are installed, so it speaks the little of MCP that it needs without the SDK.
import { readFileSync } from 'node:fs';

const readJson = (path) => JSON.parse(readFileSync(new URL(path, import.meta.url), 'utf8'));
const { protocolVersions, tools } = readJson('catalogue.json');
const { version } = readJson('../../package.json');

/** The real server may then wait 40 s for a boot, and clients commonly give up after 60 s. */
const HOLD_MS = 15_000;
const METHOD_NOT_FOUND = -32_601;

function parse(line) {
  try {
    return JSON.parse(line) ?? {};
  } catch {
    return {}; // The real server passes over such a line too.
  }
}

/** Answers an MCP client while the checkout is being set up. */
export class Standby {
  /** The client's `initialize` request, once that has been answered. */
  greeting;
  stage = 'checking what is missing';
  #failure;
  #held = new Map();
  #send;

  /** `send` takes a message for the client. */
  constructor(send) {
    this.#send = (message) => send({ jsonrpc: '2.0', ...message });
  }

  receive(line) {
    const message = parse(line);
    const { id, method, params } = message;
    if (method === 'notifications/cancelled') this.#release(params?.requestId);
    if (id === undefined || method === undefined) return;
    if (method === 'initialize') {
      this.greeting = message;
      const protocolVersion = protocolVersions.find((each) => each === params?.protocolVersion) ?? protocolVersions[0];
      const capabilities = { tools: { listChanged: true } };
      this.#send({ id, result: { protocolVersion, capabilities, serverInfo: { name: 'rigyard', version } } });
    } else if (method === 'ping') this.#send({ id, result: {} });
    else if (method === 'tools/list') this.#send({ id, result: { tools } });
    else if (method === 'tools/call') this.#hold(id, line);
    // A client that tries `server/discover` then falls back to `initialize`.
    else this.#send({ id, error: { code: METHOD_NOT_FOUND, message: 'Method not found' } });
  }

  /** Gives the calls that are waiting, for the real server to answer. */
  handOver() {
    return [...this.#held.keys()].map((id) => this.#release(id));
  }

  fail(lastOutput) {
    this.#failure = `Rigyard could not be set up. Tell the person to run \`scripts/rigyard setup\` in its checkout, and then to reconnect this MCP server. Set-up ended with:\n${lastOutput}`;
    for (const id of this.#held.keys()) this.#refuse(id);
  }

  #hold(id, line) {
    this.#held.set(id, { line, timer: setTimeout(() => this.#refuse(id), HOLD_MS) });
    if (this.#failure) this.#refuse(id);
  }

  #release(id) {
    const { line, timer } = this.#held.get(id) ?? {};
    clearTimeout(timer);
    this.#held.delete(id);
    return line;
  }

  #refuse(id) {
    this.#release(id);
    const why =
      this.#failure ??
      `Rigyard is still being set up (${this.stage}), and the action has not run. That takes some minutes, once. Make the same call again.`;
    this.#send({ id, result: { isError: true, content: [{ type: 'text', text: `unavailable: ${why}` }] } });
  }
}
