import { Sealer } from '../actors/audit/sealer.js';
import { takeUpHibernated } from '../actors/lasting/arrivals.js';
import { endDamagedRigs } from '../actors/rig/end-damaged-rigs.js';
import { Supervisor } from '../actors/rig/supervisor.js';
import type { AuditLog } from '../projections/audit-log.js';
import { rigInfoOf } from '../projections/rig-info.js';
import { describeOutcome } from '../protocol/rescues.js';
import type { Hosts } from './cluster/hosts.js';
import type { Moves } from './cluster/moves.js';
import type { Actors } from './create-actors.js';
import type { AdoptedActions } from './reload/adopted-actions.js';
import { startUpkeep } from './upkeep.js';

/** How far the reaper may lag behind the log. */
const REAPER_LAG_MS = 100;

interface Parts extends Actors {
  auditLog: AuditLog;
  hosts: Hosts;
  moves: Moves;
  adoptedActions: AdoptedActions;
  warn(message: string): void;
}

/** Stops the server. It closes or hibernates every rig or, for a reload, leaves them to the next server. */
type Stop = (mode: 'close' | 'leave') => Promise<void>;

/** Joins the other hosts, recovers this host's rigs, and starts the work that runs in the background. */
export async function runServer(parts: Parts): Promise<Stop> {
  const { core, projectors, lives, expiry, credentials, sessions, egress, hosts, adoptedActions } = parts;
  const { unfinished, reaper, activityWatch, pool, kept, retention, storedRescues } = parts;
  const { clock, log, lease, masks } = core;
  const supervisor = new Supervisor(core, lives, (id) => takeUpHibernated(id, parts));
  const sealer = new Sealer(core);

  let isRecovered = false;
  const stopFollowingBeats = lease.onHeartbeat((beat) => {
    // Sessions are reviewed here because a sign-in that ends on another host is gone only from the vault.
    const work = beat ? [...beat.declared.map((id) => hosts.noteLost(id)), sessions.review()] : [];
    if (isRecovered) work.push(supervisor.review(beat?.leases));
    if (isRecovered && beat) parts.moves.review();
    Promise.all(work).catch((err: unknown) => log.error({ err }, 'The rigs could not be checked against their leases'));
  });
  await lease.join();
  await masks.learn(credentials);
  await endDamagedRigs(await unfinished(), core);
  await supervisor.recover(parts.launcher, unfinished, expiry.setBetweenRunsMs, (live) =>
    adoptedActions.resumedIn(live),
  );
  isRecovered = true;
  // The last server was adding tools to an image in these rigs, and that work stopped with it.
  for (const { rig, mailbox } of lives.all()) if (rig.spec.image?.completing) await mailbox.send({ type: 'ShutDown' });
  adoptedActions.resumeAll();

  const background = [
    startUpkeep(core, {
      follow() {
        reaper.wakeBy(clock.now() + REAPER_LAG_MS);
        activityWatch.review();
        sealer.soon();
        pool.refillSoon();
      },
      catchUp: () =>
        Promise.all([
          projectors.tokens.read(),
          projectors.workspaces.read(),
          projectors.rescues.read(),
          parts.auditLog.catchUp(),
        ]),
      reviews: [
        { read: () => projectors.tokens.read(), review: () => Promise.all([sessions.review(), egress.review()]) },
        {
          read: () => projectors.workspaces.read(),
          review: () => Promise.all([masks.learn(credentials), egress.review(), kept.expiring.run()]),
        },
      ],
    }),
    core.networks.onChange(() => {
      egress.review().catch((err: unknown) => log.error({ err }, 'New settings were not applied to open connections'));
    }),
    clock.onJump(() => {
      expiry.save();
      reaper.reviewAll();
    }),
  ];
  void retention.sweeping.run();
  await kept.expiring.run();
  await storedRescues.sweeping.run();

  return async (mode) => {
    parts.plugins.stop();
    for (const stop of background) stop();
    reaper.stop();
    await parts.moves.stop();
    activityWatch.stop();
    core.imageStore.stop();
    await retention.sweeping.stop();
    await parts.admission.stop();
    await Promise.all([kept.expiring.stop(), pool.stop()]);
    const closing = mode === 'close' ? lives.all() : [];
    await (mode === 'close' ? supervisor.closeAll() : supervisor.handOver());
    for (const { rig } of closing) {
      const outcome = describeOutcome(rigInfoOf(rig));
      const lost = rig.hibernation?.reason === 'shutdown' && rig.hibernation.lost_memory;
      if (lost) parts.warn(`Rig ${rig.id} is hibernated with its disk alone. ${lost}`);
      if (outcome) parts.warn(`Rig ${rig.id} is closed. ${outcome}`);
    }
    await storedRescues.sweeping.stop();
    await sealer.now();
    expiry.save();
    stopFollowingBeats();
    await (mode === 'close' ? lease.leave() : lease.stop());
  };
}
