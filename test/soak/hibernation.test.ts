import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { signalProcess } from '../../src/adapters/host/process-table.js';
import { REST_MS } from '../../src/actors/snapshots/step-taker.js';
import { collect, eventually, ON_QEMU } from '../support/home.js';
import { Killer } from './killer.js';
import { Told } from './told.js';
import { WatchedHome } from './watched-home.js';

const KILLS = Math.floor(Number(process.env.RIGYARD_TEST_SOAK ?? 0) / 10);
const SEED = Number(process.env.RIGYARD_TEST_SEED ?? 1);

const draws = fc.record({
  moment: fc.constantFrom('step', 'hibernate', 'wake', 'rewind'),
  victim: fc.constantFrom('worker', 'both', 'qemu', 'power'),
  percent: fc.nat(99),
});

test.runIf(KILLS > 0)(
  `over ${KILLS} kills amid steps, hibernations, wakes and rewinds with the seed ${SEED}, a lasting rig loses nothing`,
  { timeout: 600_000 + KILLS * 120_000 },
  async () => {
    const watched = new WatchedHome(ON_QEMU);
    const { home } = watched;
    await home.start();
    const killer = new Killer(watched);
    const told = new Told();
    const rig = await home.yard.open({ surface: 'terminal', lasting: true });
    const isStepped = async (action_id) => (await rig.steps()).some((step) => step.action_id === action_id);
    const work = {
      step: ({ action_id }) => sleep(REST_MS).then(() => eventually(() => isStepped(action_id))),
      hibernate: () => rig.hibernate(),
      wake: () => rig.exec('true'),
      // To where the rig is already, so that either outcome has the same files.
      rewind: () => rig.rewind('here'),
    };
    const killQemus = () => watched.qemus().forEach(({ pid }) => signalProcess(pid, 'SIGKILL'));
    const kill = {
      worker: () => killer.server('worker', () => {}),
      both: () => killer.server('both', () => {}),
      qemu: killQemus,
      power: () => killer.server('both', killQemus),
    };

    const usualMs = {};
    let written = '';
    let hasSleeper = false;
    // The first four rounds have no kill, and measure how long each moment takes.
    const calm = Object.keys(work).map((moment) => ({ moment }));
    const rounds = [...calm, ...fc.sample(fc.noBias(draws), { seed: SEED, numRuns: KILLS })];
    for (const [round, { moment, victim, percent }] of rounds.entries()) {
      const sleeper = hasSleeper ? '' : 'setsid -f sleep 99999 &>/dev/null;';
      const reply = told.action(
        await rig.exec(`${sleeper} echo ${round} >>lines; head -c 8M /dev/urandom >noise; sync`),
      );
      written += `${round}\n`;
      const saved = moment === 'rewind' && (await rig.checkpoint('here'));
      if (moment === 'wake') await rig.hibernate();

      const began = performance.now();
      if (victim) {
        // A step that a kill has cut off may never be taken.
        const working = moment === 'step' ? undefined : Promise.allSettled([work[moment](reply)]);
        await sleep((usualMs[moment] * percent) / 100);
        await kill[victim]();
        await working;
      } else usualMs[moment] = await work[moment](reply).then(() => performance.now() - began);

      // The first action may be the one that finds the machine dead.
      const look = () => rig.exec('cat lines; pgrep -c sleep >&2');
      const { stdout, stderr } = told.action(await look().catch(look));
      const what = `round ${round}: ${victim} at ${percent}% of ${moment}`;
      expect(stdout, what).toBe(written);
      hasSleeper = stderr !== '0\n';
      if (victim !== 'qemu' && victim !== 'power') expect(hasSleeper, what).toBe(true);
      if (saved) await home.yard.checkpoint(saved.id).remove();
    }

    for (const { id, name } of await rig.steps()) {
      await using fork = await home.yard.checkpoint(id).open();
      const { stdout } = await fork.exec('cat lines');
      expect(stdout !== '' && written.startsWith(stdout), name).toBe(true);
    }
    told.closed(await rig.close({ discard: true }));
    expect(told.faultsIn(await collect(home.yard.audit()))).toEqual([]);
    await expect.poll(() => watched.leftovers(), { interval: 500 }).toEqual([]);
  },
);
