import { setTimeout as sleep } from 'node:timers/promises';
import { repository } from '../support/git.js';
import { work } from './errands.js';
import { Killer } from './killer.js';
import { isServer } from './plan.js';
import { Told } from './told.js';
import type { WatchedHome } from './watched-home.js';

const AT_ONCE = 2;
const FIRST_GUESS_MS = 300;
/** What a caller may be told when its machine dies. */
const DEATHS = ['rig_closed', 'unavailable'];

/** Makes the planned visits, with their kills. A rig must outlive its server, and may fail only by a kill of its own. */
export class Visitors {
  readonly told = new Told();
  readonly surprises: string[] = [];
  /** `amid` says that the step at which it aimed had not ended. */
  readonly kills: { victim: string; moment: string; amid: boolean }[] = [];
  private readonly watched: WatchedHome;
  private readonly killer: Killer;
  private readonly worktree = repository();
  private readonly usualMs = new Map<string, number>();
  /** Kills that found no QEMU, and go to the next visit that has one. */
  private readonly owed = [];

  constructor(watched: WatchedHome) {
    this.watched = watched;
    this.killer = new Killer(watched);
  }

  async make(visits) {
    const waiting = visits.values();
    const inTurn = async () => {
      for (const planned of waiting) {
        const visit = {
          ...planned,
          kill: planned.kill ?? (planned.backend === 'qemu' ? this.owed.shift() : undefined),
        };
        await this.visit(visit).catch(({ code, stack }) => {
          this.surprises.push(`${JSON.stringify(visit)} ${code}: ${stack}`);
          // The verdict may be half an hour away.
          console.error(this.surprises.at(-1));
        });
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, inTurn));
  }

  private async visit(visit) {
    const { key: conversation, surface, backend, errand } = visit;
    const { told, killer } = this;
    const { yard } = this.watched.home;
    const request = { surface, backend, conversation, worktree: errand === 'worktree' ? this.worktree : undefined };
    const { blindKills } = killer;
    let rig;
    try {
      await this.step(visit, 'open', rig, async () => {
        rig ??= yard.rig((await yard.start(request)).id);
        told.rigs.add(rig.id);
        told.opened(await rig.ready());
      });
      await this.step(visit, 'work', rig, () => work(rig, visit, told));
    } catch (error) {
      const blindly = killer.blindKills > blindKills;
      const died =
        killer.restarted.has(rig?.id) || ((blindly || killer.struck.has(rig?.id)) && DEATHS.includes(error.code));
      // A blind kill may meet the machine that a rewind or a fork is starting.
      if (!died && !(blindly && error.message.includes('did not start: QEMU ended'))) throw error;
      // Another visit's kill has taken the moment of its own.
      if (visit.kill?.moment === 'work' && !visit.tried) this.owed.push(visit.kill);
    } finally {
      await this.step(visit, 'close', rig, async () => {
        if (rig) told.closed(await rig.close());
        // A fork whose reply was lost.
        for (const other of await yard.rigs())
          if (other.conversation === conversation) told.closed(await yard.rig(other.id).close());
      });
    }
  }

  private async step(visit, moment: string, rig, run: () => Promise<void>) {
    const { killer, kills } = this;
    const { backend, errand, kill } = visit;
    const kind = `${moment} ${backend} ${errand}`;
    const began = performance.now();
    if (kill?.moment !== moment) {
      await killer.past(run);
      return void this.usualMs.set(kind, performance.now() - began);
    }
    visit.tried = true;
    const older = this.watched.qemus();
    let amid = true;
    let missed = true;
    const landed = () => {
      missed = false;
      kills.push({ victim: kill.victim, moment, amid });
    };
    const strike = async () => {
      await sleep(((this.usualMs.get(kind) ?? FIRST_GUESS_MS) * kill.percent) / 100);
      if (isServer(kill.victim)) await killer.server(kill.victim, landed);
      else if (kill.victim === 'agent') await killer.agentOf(rig, landed);
      else await (rig ? killer.qemuOf(rig, landed) : killer.newQemu(older, landed));
      if (missed) this.owed.push({ ...kill, percent: moment === 'open' ? 50 : kill.percent / 2 });
    };
    const ends = await Promise.allSettled([strike(), killer.past(run).finally(() => (amid = false))]);
    for (const end of ends) if (end.status === 'rejected') throw end.reason;
  }
}
