import { createHash } from 'node:crypto';
import type { AuditEvent } from '../../client/index.js';
import { definePlugin, label, z } from '../../plugin/index.js';
import { deliver } from './delivery.js';

const address = z
  .string()
  .trim()
  .pipe(z.url({ protocol: /^https?$/, error: 'expected an address that starts with http(s)://' }))
  .refine(
    (url) => !URL.parse(url)?.username && !URL.parse(url)?.password,
    'expected an address with no user or password',
  );
const eventType = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^([\w.-]+\*?|\*)$/, 'expected a type such as RigClosed, or its start and a *');

function matches(wanted: string, type: string): boolean {
  return wanted.endsWith('*') ? type.toLowerCase().startsWith(wanted.slice(0, -1)) : type.toLowerCase() === wanted;
}

export default definePlugin({
  name: 'webhooks',
  description: 'Posts events to other servers: signed, in order, and at least once',
  settings: z.object({
    urls: z.array(address).default([]).describe('The URLs to post events to. A slow URL does not delay the others'),
    events: z.array(eventType).default(['*']).describe('The types of events to send, such as `RigClosed` or `Ask*`'),
    workspaces: z
      .array(label)
      .default([])
      .describe('If this is not empty, only the events of these workspaces are sent'),
  }),
  secrets: { key: { description: 'Signs each request' } },
  events: { Rejected: z.object({ origin: z.string(), cursor: z.string(), status: z.number() }) },
  provide({ settings, secrets, events, clock, server }) {
    function isWanted({ type, workspace }: AuditEvent): boolean {
      const isWatched = settings.workspaces.length === 0 || settings.workspaces.includes(workspace);
      // A rejection that was sent could be rejected in turn, without end.
      return isWatched && !type.startsWith('webhooks.') && settings.events.some((wanted) => matches(wanted, type));
    }

    async function send(url: string, event: AuditEvent): Promise<void> {
      if (!isWanted(event)) return;
      const status = await deliver(event, {
        url,
        secret: secrets.get('key') ?? '',
        now: clock.now(),
        signal: server.stopping(),
      });
      if (status === undefined) return;
      const { origin } = new URL(url);
      server.warn(`${origin} rejected an event with status ${status}, and does not get it again.`);
      await events.append('Rejected', { origin, cursor: event.cursor, status }, event);
    }

    async function warnOfStrayNames(): Promise<void> {
      for (const wanted of settings.events)
        if (!server.eventTypes().some((type) => matches(wanted, type)))
          server.warn(`[webhooks] events has "${wanted}", which matches no type of event.`);
      if (settings.workspaces.length === 0) return;
      const known = ['default', ...(await server.yard().tokens()).map(({ workspace }) => workspace)];
      for (const name of settings.workspaces.filter((each) => !known.includes(each)))
        server.warn(
          `[webhooks] workspaces has "${name}", which had no token when the server started. Letter case counts.`,
        );
    }

    return {
      async start() {
        if (settings.urls.length === 0)
          server.warn('No event is sent yet. List an address under [webhooks] urls in settings.toml.');
        for (const url of new Set(settings.urls))
          await events.follow(createHash('sha256').update(url).digest('hex').slice(0, 12), (event) => send(url, event));
        await warnOfStrayNames();
      },
    };
  },
});
