import type { Core } from '../core.js';
import type { Launcher } from '../rig/launcher.js';
import type { LiveRigs } from '../rig/live-rigs.js';
import { Mailbox } from '../rig/mailbox.js';
import { replay } from '../rig/replay.js';
import { snapshotsOf } from '../snapshots/heritage.js';
import type { SnapshotTaker } from '../snapshots/snapshot-taker.js';

interface Parts {
  core: Core;
  lives: LiveRigs;
  launcher: Launcher;
  snapshots: SnapshotTaker;
}

/**
 * Takes up a hibernated rig whose claim this host has been given. The log names the new host only once that has all the
 * rig's snapshots, and until then the old host keeps its own. So a crash at any point of a move loses nothing.
 */
export async function takeUpHibernated(id: string, { core, lives, launcher, snapshots }: Parts): Promise<void> {
  const { claims, store, lease } = core;
  if (lives.knows(id)) return;
  using _expected = { [Symbol.dispose]: lives.expect(id) };
  const claim = await claims.get(id);
  const rig = claim?.host === lease.id && claim.lostBy === null && (await replay(store, id));
  if (!claim || !rig || rig.state !== 'hibernated') return;
  if (rig.spec.host.id === lease.id) return void launcher.launch(rig, claim.epoch);

  const needed = snapshotsOf(rig);
  await using _held = snapshots.holdAll(needed);
  const present = await core.snapshots.list();
  if (!needed.every((each) => present.includes(each))) return claims.transfer(id, rig.spec.host.id);
  const host = { id: lease.id, name: lease.card.name };
  launcher.launch(
    await new Mailbox(rig, claim.epoch, core).sendThroughOutage({ type: 'RecordMove', host }),
    claim.epoch,
  );
}
