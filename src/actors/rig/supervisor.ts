import { AbortScope } from '../../protocol/abort.js';
import type { Lease } from '../cluster/claims.js';
import { allBackends, type Core } from '../core.js';
import type { Launcher } from './launcher.js';
import type { LiveRig } from './live-rig.js';
import type { LiveRigs } from './live-rigs.js';
import { isLive, type Rig } from './rig.js';

/** Resolves once the rig is gone or, if it is lasting, hibernated and let go of. */
async function shutDown(live: LiveRig): Promise<unknown> {
  const { mailbox, ending } = live;
  await live.hibernation.wakesEnded();
  // A hibernation that was requested can fail, and leave the rig running.
  do {
    await mailbox.send({ type: 'ShutDown' });
    await mailbox.until(({ state }) => state !== 'hibernating', ending).catch(() => {});
  } while (!ending.aborted && live.rig.state !== 'hibernated');
  if (ending.aborted) return live.gone;
  await live.settled();
  await live.network?.stop();
  return live.leave();
}

/** Looks after all of this server's rigs as it starts, as its lease is renewed, and as it stops. */
export class Supervisor {
  constructor(
    private readonly core: Core,
    private readonly lives: LiveRigs,
    private readonly takeUpHibernated: (rig: string) => Promise<void>,
  ) {}

  /**
   * Takes up the rigs that the last server of this home left. `read` returns the rigs that the log has as not yet over.
   * `resumedIn` returns the ids of a rig's actions that will go on; its others are recorded as interrupted.
   */
  async recover(
    launcher: Launcher,
    read: () => Promise<readonly Rig[]>,
    clockSetMs: number,
    resumedIn: (live: LiveRig) => string[],
  ): Promise<void> {
    const leases = await this.core.claims.takeOver();
    const epochs = new Map(leases.filter(({ lostBy }) => lostBy === null).map(({ rig, epoch }) => [rig, epoch]));
    const unfinished = (await read()).filter(
      ({ id, spec, state }) => epochs.has(id) && (state !== 'hibernated' || spec.host.id === this.core.lease.id),
    );
    for (const { rig } of leases) if (!unfinished.some(({ id }) => id === rig)) await this.settleClaim(rig);
    // This comes before any boot starts, since the log does not name a booting rig's machine yet.
    await this.destroyMachinesExcept(unfinished.map((rig) => (rig.hibernation ? undefined : rig.machine?.machine_id)));
    const lives = unfinished.map((rig) => launcher.launch(rig, epochs.get(rig.id) ?? 0));
    for (const { mailbox } of lives) mailbox.clockJumps.addEarlier(clockSetMs);
    await Promise.all(lives.map((live) => live.mailbox.send({ type: 'Recover', resumed: resumedIn(live) })));
    // The ports that wake a rig are held before the server answers.
    await Promise.all(lives.flatMap((live) => (live.rig.state === 'hibernated' ? [live.settled()] : [])));
  }

  /** Checks the rigs against the leases that a heartbeat found this host to hold. Undefined means that it failed. */
  async review(leases: readonly Lease[] | undefined): Promise<void> {
    const { lives } = this;
    const epochs = new Map(leases?.map(({ rig, epoch }) => [rig, epoch]));
    for (const { rig, mailbox } of lives.all()) if (epochs.get(rig.id) !== mailbox.epoch) mailbox.requireReread();
    if (!leases) return;
    const abandoned = leases.filter(({ rig, lostBy }) => lostBy !== null || !lives.knows(rig));
    await Promise.all([
      ...abandoned.map(({ rig }) => this.settleClaim(rig)),
      ...lives.all().map(({ mailbox }) => mailbox.sync()),
    ]);
  }

  /** Stores what is only in memory, and leaves the machines to the next server. */
  async handOver(): Promise<void> {
    const storing = this.lives
      .all()
      .flatMap(({ recorder, mailbox, holderSeenAt }) => [
        recorder.store({ isLast: true }),
        mailbox.send({ type: 'RenewControl', holderSeenAt }),
        mailbox.storeSums(),
      ]);
    await Promise.all(storing);
    for (const live of this.lives.all()) live.leave();
  }

  /**
   * Closes or hibernates each rig. In an outage a throwaway rig's machine ends all the same, and the next server that
   * reaches the store records that. A lasting rig's machine then runs on, for the next server.
   */
  async closeAll(): Promise<void> {
    const { lease, log } = this.core;
    using listening = new AbortScope();
    const outage = new Promise<void>((resolve) => listening.defer(lease.onHeartbeat((beat) => beat ?? resolve())));
    const closing = this.lives
      .all()
      .map((live) =>
        shutDown(live).catch((err: unknown) =>
          log.error({ err, rig: live.rig.id }, 'The end of a rig was not recorded'),
        ),
      );
    await Promise.race([Promise.all(closing), outage]);
    const lasts = ({ rig }: LiveRig): boolean => rig.spec.lasting === true && isLive(rig.state) && rig.machine !== null;
    await Promise.all(this.lives.all().flatMap((live) => (lasts(live) ? [] : [live.saveBeforeLoss()])));
    // A template that is being built has a machine too.
    await this.destroyMachinesExcept(
      this.lives.all().flatMap((live) => (lasts(live) ? [live.connection.machineId] : [])),
    );
  }

  /** For a claim on a rig that this server does not run. */
  private async settleClaim(rig: string): Promise<void> {
    await this.lives.closeAbandoned(rig);
    await this.takeUpHibernated(rig);
  }

  private async destroyMachinesExcept(kept: readonly (string | undefined)[]): Promise<void> {
    for (const backend of allBackends(this.core).values()) {
      const strays = (await backend.list()).filter((id) => !kept.includes(id));
      await Promise.all(strays.map((id) => backend.destroy(id)));
    }
  }
}
