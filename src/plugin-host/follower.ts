import type { HostLease } from '../actors/cluster/host-lease.js';
import type { Clock } from '../actors/host/clock.js';
import { pause } from '../actors/host/pause.js';
import { replay } from '../actors/rig/replay.js';
import { watchAppends } from '../events/store/appends.js';
import { type Cursor, type EventStore, FOLLOWER_PREFIX, Outage, type ProjectionStore } from '../events/store/store.js';
import type { AuditEvent } from '../events/typed.js';
import { auditEventOf, isAudited } from '../projections/audit-log.js';
import { unlessAborted } from '../protocol/abort.js';
import type { LoadedPlugin } from './loaded-plugin.js';

const PAGE_EVENTS = 200;
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 300_000;
/** A follower's place is stored after each event that took it this long, and otherwise after each page. */
const COSTLY_MS = 1;
/** How often a host looks whether the work has fallen to it. */
const STANDBY_MS = 2000;
const KNOWN_RIGS = 10_000;

interface Follower {
  monitor: LoadedPlugin['monitor'];
  name: string;
  handle: (event: AuditEvent) => unknown;
  ownRigs: boolean;
}

export interface FollowerSources {
  store: EventStore;
  projections: ProjectionStore;
  clock: Clock;
  lease: HostLease;
  stopping: AbortSignal;
}

/** Hands each event to a plugin at least once, in order, on one host. Resolves once its place is stored. */
export async function startFollower(
  { monitor, name, handle, ownRigs }: Follower,
  sources: FollowerSources,
): Promise<void> {
  const { store, projections, clock, lease, stopping } = sources;
  const key = `${FOLLOWER_PREFIX}${monitor.name}/${name}${ownRigs ? `@${lease.id}` : ''}`;
  const keep = (cursor: Cursor): Promise<void> => projections.save(key, { cursor, state: null });
  const isOurs = async (): Promise<boolean> => ownRigs || lease.holds(key);
  const owned = new Map<string, boolean>();

  async function isOwn({ rig, type, version }: AuditEvent): Promise<boolean> {
    if (rig === null || !lease.isShared) return rig !== null;
    if (!owned.has(rig) || type === 'RigMoved') {
      const then = await replay(store, rig, version);
      if (owned.size >= KNOWN_RIGS) owned.clear();
      owned.set(rig, then?.spec.host.id === lease.id);
    }
    return owned.get(rig) === true;
  }

  /** False if the work has passed to another host meanwhile. */
  async function deliver(event: AuditEvent): Promise<boolean> {
    if (ownRigs && !(await isOwn(event))) return true;
    const work = async (): Promise<void> => {
      try {
        await handle(event);
      } catch (error) {
        if (!stopping.aborted) throw error;
      }
    };
    for (let waitMs = FIRST_WAIT_MS; ; waitMs = Math.min(2 * waitMs, LONGEST_WAIT_MS)) {
      stopping.throwIfAborted();
      if (await monitor.attempt(`the follower ${name}`, work)) break;
      await pause(clock, waitMs, stopping);
      if (!(await isOurs())) return false;
    }
    stopping.throwIfAborted();
    return true;
  }

  async function followWhileOurs(): Promise<void> {
    using appends = watchAppends(store);
    let kept: Cursor | undefined;
    while (await isOurs()) {
      const appended = appends.next();
      let cursor: Cursor = (kept ??= (await projections.load(key))?.cursor ?? '0');
      const page = await store.readAll(cursor, PAGE_EVENTS);
      for (const event of page) {
        const start = performance.now();
        if (isAudited(event) && !(await deliver(auditEventOf(event) as AuditEvent))) return;
        cursor = event.cursor;
        if (performance.now() - start >= COSTLY_MS) await keep((kept = cursor));
      }
      if (kept !== cursor) await keep((kept = cursor));
      if (page.length < PAGE_EVENTS) await unlessAborted(appended, stopping);
    }
  }

  async function run(): Promise<never> {
    for (;;) {
      await followWhileOurs().catch((error: unknown) => {
        if (!(error instanceof Outage)) throw error;
      });
      await pause(clock, STANDBY_MS, stopping);
    }
  }

  if (!(await projections.load(key))) await keep((await store.head()) ?? '0');
  run().catch((error: unknown) => stopping.aborted || monitor.fault(`the follower ${name}`, error));
}
