import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import {
  type DeviceSession,
  type Device,
  type DeviceChoice,
  type DeviceDriver,
  type DeviceStatus,
  errnoOf,
  flag,
  label,
  messageOf,
  requireAvailable,
} from '../../plugin/index.js';
import { freePort } from '../shared/phone/free-port.js';
import { toolEnv } from '../shared/phone/host-tool.js';
import { Phone } from '../shared/phone/phone.js';
import { waitUntil } from '../shared/phone/waiting.js';
import { Adb, attachedDevices, isEmulator } from './adb.js';
import { AndroidHandset } from './handset.js';
import { type Plan, findDevices } from './find-devices.js';

const BOOT_MS = 5 * 60_000;
/** The console's ports that adb looks for by itself, each with the next for adb. The lowest are left to the host's own emulators. */
const PORTS = Array.from({ length: 16 }, (_, index) => 5584 - 2 * index);

export const androidSettings = z.object({
  own_instance: flag
    .default(false)
    .describe('Whether a rig starts its own read-only instance of a virtual device by default'),
  virtual_device: label.optional().describe('The virtual device that such an instance runs. Default: the first one'),
});

const held = z.object({ adb: z.string(), serial: z.string(), own: z.boolean() });
type Held = z.infer<typeof held>;

async function attach(session: DeviceSession, program: string, serials: readonly string[]): Promise<Held> {
  for (const serial of serials) {
    const atDeadline = isEmulator(serial) ? [new Adb(program, serial).argv('emu', 'avd', 'start')] : [];
    if (await session.keep({ claim: serial, atDeadline, env: toolEnv() })) return { adb: program, serial, own: false };
  }
  throw new Error(
    `Another rig has ${serials.join(' and ')}. Close that rig, start another emulator, or give this rig an instance of its own (own_instance).`,
  );
}

async function launch(
  session: DeviceSession,
  { sdk, emulator, virtualDevice }: Extract<Plan, { emulator: string }>,
): Promise<Held> {
  // What the instance writes goes to temporary files, which so go with the rig however it ends.
  const env = {
    ...toolEnv(),
    ANDROID_TMP: join(session.folder, 'tmp'),
    ANDROID_HOME: sdk.folder,
    ANDROID_SDK_ROOT: sdk.folder,
  };
  await mkdir(env.ANDROID_TMP);
  for (const port of PORTS) {
    if (!(await freePort(port)) || !(await freePort(port + 1))) continue;
    const serial = `emulator-${port}`;
    const run = [
      emulator,
      '-avd',
      virtualDevice,
      '-port',
      String(port),
      '-read-only',
      '-no-snapshot-save',
      '-no-window',
      '-no-audio',
    ];
    if (await session.keep({ claim: serial, run, atDeadline: [], env })) return { adb: sdk.adb, serial, own: true };
  }
  throw new Error(`All ${PORTS.length} ports for emulators are in use. Close one.`);
}

export class AndroidDriver implements DeviceDriver {
  constructor(private readonly settings: z.output<typeof androidSettings>) {}

  async check(choice?: DeviceChoice): Promise<DeviceStatus> {
    try {
      const found = await this.findDevices(choice);
      return found.available
        ? { available: true, detail: found.detail, own: found.own, physical: found.physical }
        : found;
    } catch (error) {
      if (choice && errnoOf(error) === 'invalid') throw error;
      return {
        available: false,
        detail: messageOf(error),
        fix: 'Check that `adb devices` works, and check [android] in settings.toml.',
      };
    }
  }

  async start(
    session: DeviceSession,
    choice: DeviceChoice,
    report: (stage: string) => void,
    signal: AbortSignal,
  ): Promise<Device> {
    const plan = await this.findDevices(choice);
    requireAvailable(plan);
    if (plan.physical && !choice.physical)
      throw new Error(
        'That device name now belongs to a physical phone, which a person has to approve. Open the rig again.',
      );
    report('serials' in plan ? 'attaching to the device' : `starting an instance of ${plan.virtualDevice}`);
    const kept = await ('serials' in plan ? attach(session, plan.sdk.adb, plan.serials) : launch(session, plan));
    await session.remember(kept);
    report('waiting for Android to boot');
    return this.connect(session, kept, signal);
  }

  async adopt(session: DeviceSession, signal: AbortSignal): Promise<Device> {
    const kept = held.parse(await session.recall(held));
    return this.connect(session, kept, signal);
  }

  /** An emulator that was found running is left running. One that the rig started ends with its keeper. */
  async release(session: DeviceSession): Promise<void> {
    const kept = await session.recall(held);
    // Without its keeper, the device may be another rig's by now.
    if (kept && isEmulator(kept.serial) && !kept.own && (await session.isKept()))
      await new Adb(kept.adb, kept.serial).tell('avd', 'start');
  }

  private findDevices(choice?: DeviceChoice): ReturnType<typeof findDevices> {
    const { own_instance, virtual_device } = this.settings;
    const own = choice?.own_instance ?? own_instance;
    return findDevices(choice?.name ?? (own ? virtual_device : undefined), own, choice?.own_instance === true);
  }

  private async connect(
    session: DeviceSession,
    { adb: program, serial, own }: Held,
    signal: AbortSignal,
  ): Promise<Device> {
    const adb = new Adb(program, serial);
    const since = performance.now();
    let freezes = false;
    const hasBooted = async (): Promise<boolean> => {
      if (own && !(await session.isKept())) throw new Error('The emulator ended as it started.');
      const listed = (await attachedDevices(program)).some((each) => each.serial === serial);
      // A server of adb's that has just started takes a moment to find its devices.
      if (!listed && !own && performance.now() - since > 3000) throw new Error(`${serial} has vanished.`);
      freezes = listed && isEmulator(serial) && (await adb.setRunning(true));
      return listed && (await adb.property('sys.boot_completed', signal)) === '1';
    };
    await waitUntil(hasBooted, `${serial} did not boot`, BOOT_MS, signal);
    const model = freezes ? await adb.tell('avd', 'name') : undefined;
    const level = Number(await adb.property('ro.build.version.sdk', signal));
    return new Phone(new AndroidHandset(adb, { model, level, own, freezes }), session);
  }
}
