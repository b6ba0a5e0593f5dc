import pLimit from 'p-limit';
import { z } from 'zod';
import {
  AbortScope,
  checked,
  errnoOf,
  formatDuration,
  messageOf,
  RigyardError,
  unlessAborted,
} from '../../plugin/index.js';
import { freePort, takePort } from '../shared/phone/free-port.js';
import { waitUntil } from '../shared/phone/waiting.js';
import { BRIDGE_ID } from './bridge-file.js';
import { simctl } from './simctl.js';

const REPLY_MS = 60_000;
const START_MS = 180_000;

const reply = z.object({ value: z.unknown() });
const fault = z.object({ error: z.string(), message: z.string() });

/** WebDriverAgent, as it runs in one simulator. It is started again if it has ended. */
export class Bridge {
  private port = 0;
  private session = '';
  private readonly recovery = pLimit(1);

  constructor(private readonly udid: string) {}

  async call<Reply extends z.ZodType>(
    path: string,
    body: object | undefined,
    value: Reply,
    signal: AbortSignal,
  ): Promise<z.output<Reply>> {
    const session = await unlessAborted(
      this.recovery(() => this.session),
      signal,
    );
    const send = (id: string): Promise<unknown> => this.request(`/session/${id}${path}`, body, signal);
    const answer = await send(session).catch(async (error: unknown) => {
      // In both cases the request was not carried out, so it can be sent again.
      const code = errnoOf(error);
      if (code !== 'not_found' && code !== 'unavailable') throw error;
      const recovered = this.recovery(async () => {
        // A new session ends the one before, so only the first to notice opens one.
        if (this.session === session) await (code === 'not_found' ? this.openSession(signal) : this.start(signal));
        return this.session;
      });
      return send(await unlessAborted(recovered, signal));
    });
    return checked(value, answer);
  }

  /** Any earlier one in that simulator ends, so this never speaks to a port that another program has taken since. */
  async start(signal: AbortSignal): Promise<void> {
    const port = (await freePort()) ?? 0;
    // Its video stream has no switch, and listens on every address. It goes without one if it finds that port taken.
    using videoPort = await takePort();
    const variables = {
      USE_IP: '127.0.0.1',
      USE_PORT: port,
      WDA_PRODUCT_BUNDLE_IDENTIFIER: BRIDGE_ID,
      // Should it get the port all the same, the video shows nothing at a hundredth of the size.
      MJPEG_SERVER_PORT: videoPort.port,
      MJPEG_SCALING_FACTOR: 1,
    };
    const env = Object.fromEntries(
      Object.entries(variables).map(([name, value]) => [`SIMCTL_CHILD_${name}`, String(value)]),
    );
    await simctl('The bridge did not start.', ['launch', '--terminate-running-process', this.udid, BRIDGE_ID], {
      env,
      signal,
    });
    this.port = port;
    const answers = (): Promise<boolean> => this.request('/status', undefined, signal).then(Boolean, () => false);
    await waitUntil(answers, 'The bridge did not answer', START_MS, signal);
    await this.openSession(signal);
  }

  private async openSession(signal: AbortSignal): Promise<void> {
    const opened = await this.request('/session', { capabilities: { alwaysMatch: {} } }, signal);
    this.session = checked(z.object({ sessionId: z.string().regex(/^[\w-]+$/) }), opened).sessionId;
  }

  private async request(path: string, body: object | undefined, signal: AbortSignal): Promise<unknown> {
    const late = `The bridge did not answer within ${formatDuration(REPLY_MS)}.`;
    using scope = new AbortScope(signal).abortAfter(REPLY_MS, () => new RigyardError('guest_unresponsive', late));
    const headers = { 'content-type': 'application/json', connection: 'close' };
    const sent = { method: body ? 'POST' : 'GET', headers, body: body && JSON.stringify(body), signal: scope.signal };
    const said = await fetch(`http://127.0.0.1:${this.port}${path}`, { ...sent, redirect: 'error' })
      .then((response) => response.json())
      .catch((error: unknown) => {
        scope.signal.throwIfAborted();
        const cause = error instanceof Error ? (error.cause ?? error) : error;
        const code = errnoOf(cause) === 'ECONNREFUSED' ? 'unavailable' : 'action_failed';
        throw new RigyardError(code, 'The bridge in the simulator did not answer.', messageOf(cause));
      });
    const { value } = checked(reply, said);
    const { data: failure } = fault.safeParse(value);
    if (!failure) return value;
    const code = failure.error === 'invalid session id' ? 'not_found' : 'action_failed';
    throw new RigyardError(code, 'The simulator could not do that.', failure.message.slice(0, 2000));
  }
}
