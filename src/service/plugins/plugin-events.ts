import pLimit from 'p-limit';
import type { Clock } from '../../actors/ports.js';
import {
  type CheckpointStore,
  type Cursor,
  type EventStore,
  FOLLOWER_PREFIX,
  uncontested,
} from '../../events/store.js';
import type { Projection, Services } from '../../plugin/services.js';
import { auditEventOf, isDeed } from '../../projections/audit-log.js';
import { Projector } from '../../projections/projector.js';
import { AbortScope, unlessAborted } from '../../protocol/abort.js';
import { parseInput } from '../../protocol/errors.js';
import type { AuditEvent } from '../../protocol/history.js';
import { LIMITS } from '../../protocol/limits.js';
import { type Author, DEFAULT_WORKSPACE } from '../../protocol/principal.js';
import { isoTime } from '../../protocol/units.js';
import type { LoadedPlugin } from './loaded-plugin.js';

const PAGE_EVENTS = 200;
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [1000, 300_000];
/** A follower's place is stored after each event that took it this long, and otherwise after each page. */
const COSTLY_MS = 1;

interface Sources {
  store: EventStore;
  checkpoints: CheckpointStore;
  clock: Clock;
  stopping: AbortSignal;
}

export const authorOfPlugin = (name: string): Author => ({ name: `plugin:${name}`, kind: 'system' });

/** One plugin's own stream, its projections and its followers. */
export function pluginEvents({ definition, ledger }: LoadedPlugin, sources: Sources): Services['events'] {
  const { store, checkpoints, clock, stopping } = sources;
  const stream = `plugin:${definition.name}`;
  const inTurn = pLimit(1);
  const projectors = new Map<string, Projector<unknown>>();
  const followers = new Set<string>();

  function projectorOf(projection: Projection<unknown>): Projector<unknown> {
    const apply: ConstructorParameters<typeof Projector>[0]['apply'] = (state, event) => {
      try {
        return isDeed(event) ? projection.apply(state, auditEventOf(event)) : state;
      } catch (error) {
        ledger.fault(`the projection ${projection.name}, which skips that event`, error);
        return state;
      }
    };
    return new Projector(
      { name: `${stream}/${projection.name}`, initial: projection.initial, apply },
      store,
      checkpoints,
    );
  }

  async function deliver(name: string, event: AuditEvent, handle: (event: AuditEvent) => unknown): Promise<void> {
    for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(2 * waitMs, LONGEST_WAIT_MS)) {
      stopping.throwIfAborted();
      const work = async (): Promise<void> => {
        try {
          await handle(event);
        } catch (error) {
          if (!stopping.aborted) throw error;
        }
      };
      if (await ledger.attempt(`the follower ${name}`, work)) return stopping.throwIfAborted();
      using wait = new AbortScope(stopping);
      await unlessAborted(
        new Promise<void>((resolve) => wait.defer(clock.at(clock.now() + waitMs, resolve))),
        stopping,
      );
    }
  }

  async function run(
    name: string,
    after: Cursor,
    keep: (cursor: Cursor) => Promise<void>,
    handle: (event: AuditEvent) => unknown,
  ): Promise<never> {
    let wake = (): void => {};
    using _listening = { [Symbol.dispose]: store.onAppend(() => wake()) };
    for (let [cursor, kept] = [after, after]; ; ) {
      const appended = new Promise<void>((resolve) => (wake = resolve));
      const page = await store.readAll(cursor || null, PAGE_EVENTS);
      for (const event of page) {
        const start = performance.now();
        if (isDeed(event)) await deliver(name, auditEventOf(event), handle);
        cursor = event.cursor;
        if (performance.now() - start >= COSTLY_MS) await keep((kept = cursor));
      }
      if (kept !== cursor) await keep((kept = cursor));
      if (page.length < PAGE_EVENTS) await unlessAborted(appended, stopping);
    }
  }

  return {
    async append(type, given, { workspace, conversation = null } = { workspace: DEFAULT_WORKSPACE }) {
      const schema = definition.events?.[type];
      if (!schema) throw new Error(`The plugin declares no event ${type}.`);
      const text = JSON.stringify(parseInput(schema, given, [type]));
      if (text.length > LIMITS.bodyBytes) throw new Error(`The event ${type} is too large. Keep it in a data folder.`);
      const fact = { type: `${definition.name}.${type}`, data: JSON.parse(text) };
      await inTurn(uncontested, async () => {
        const version = (await store.readLast(stream))?.version ?? 0;
        const stamp = { at: isoTime(clock.now()), by: authorOfPlugin(definition.name), workspace, conversation };
        await store.append(stream, { version, epoch: 0 }, [{ ...fact, ...stamp }]);
      });
    },

    project<State>(projection: Projection<State>) {
      const projector = projectors.get(projection.name) ?? projectorOf(projection);
      projectors.set(projection.name, projector);
      return projector.read() as Promise<State>;
    },

    async follow(name, handle) {
      if (followers.has(name)) throw new Error(`The follower ${name} runs already.`);
      followers.add(name);
      const key = `${FOLLOWER_PREFIX}${definition.name}/${name}`;
      const keep = (cursor: Cursor): Promise<void> => checkpoints.save(key, { cursor, state: null });
      const after = (await checkpoints.load(key))?.cursor ?? (await store.head()) ?? '';
      await keep(after);
      run(name, after, keep, handle).catch(
        (error: unknown) => stopping.aborted || ledger.fault(`the follower ${name}`, error),
      );
    },
  };
}
