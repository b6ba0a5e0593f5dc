import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { StepRequest } from '../wire.js';
import { Reader } from './reader.js';
import { runStep } from './run-step.js';
import type { Session } from './session.js';

/** Loopback that is not redirected. */
const ADDRESS = '127.0.0.3';
const PAGE = `<!doctype html><meta charset="utf-8"><title>Warm</title><h1>Warm <i>up</i></h1>
  <form><input aria-label="Words"><a href="/">Again</a> <code>code</code><button>Go</button></form>
  <script type="module">console.log(await (await fetch('/')).text())</script>`;

/** Uses the browser once, so that a template holds its code and fonts in memory. */
export async function warmUp(session: Session, signal: AbortSignal): Promise<void> {
  const server = createServer((_request, reply) => reply.setHeader('content-type', 'text/html').end(PAGE));
  await once(server.listen(0, ADDRESS), 'listening');
  const steps = [
    {
      action: 'navigate',
      input: { url: `http://${ADDRESS}:${(server.address() as AddressInfo).port}/`, timeout_ms: 300_000 },
    },
    { action: 'fill', input: { selector: 'input', text: 'words' } },
    { action: 'click', input: { selector: 'button', button: 'left', count: 1, modifiers: [] } },
    { action: 'screenshot', input: { full_page: false } },
  ] satisfies Pick<StepRequest, 'action' | 'input'>[];
  await session.ready();
  const reader = new Reader(session);
  for (const step of steps) {
    const { fault } = await runStep(
      session,
      reader,
      { op: 'step', reader: '', reports: true, mayMutate: true, ...step },
      signal,
    );
    if (fault) throw new Error(`The browser could not ${step.action}: ${fault.code} ${fault.detail}`);
  }
  // The tab that it leaves is blank, and so asks for nothing.
  await session.closeTab(await session.ready());
  await session.suspend();
  server.close().closeAllConnections();
  session.journal.console.length = session.journal.requests.length = 0;
}
