import { z } from 'zod';
import {
  asRigyardError,
  type DeviceSession,
  type Device,
  type DeviceChoice,
  type DeviceDriver,
  type DeviceStatus,
  foldName,
  label,
  requireAvailable,
  RigyardError,
} from '../../plugin/index.js';
import { toolEnv } from '../shared/phone/host-tool.js';
import { Phone } from '../shared/phone/phone.js';
import { waitUntil } from '../shared/phone/waiting.js';
import { Bridge } from './bridge.js';
import { BridgeFile } from './bridge-file.js';
import { IosHandset } from './handset.js';
import { boot, findXcrun, type Runtime, runtimes, type Simulator, simctl, simulators, trySimctl } from './simctl.js';

const BOOT_MS = 10 * 60_000;

export const iosSettings = z.object({
  device: label.optional().describe('The model to simulate, if the request names none. Default: the latest iPhone'),
  bridge_url: z
    .string()
    .trim()
    .pipe(z.url({ protocol: /^(https?|file)$/, error: 'expected an address that starts with https:// or file://' }))
    .optional()
    .describe("WebDriverAgent's build for simulators, as a zip file. Default: its publisher's release"),
});

type Gap = Extract<DeviceStatus, { available: false }>;
interface Plan {
  available: true;
  /** Such as "iPhone 17 on iOS 26.1". */
  name: string;
  identifiers: [deviceType: string, runtime: string];
}

const created = z.object({ name: z.string() });

/** A machine's id is random, and known only to its own home. No other simulator is ever named in a command. */
const nameOf = ({ id }: DeviceSession): string => `rigyard-${id}`;
const ownSimulators = async (session: DeviceSession): Promise<Simulator[]> =>
  (await simulators()).filter(({ name }) => name === nameOf(session));
const lacks = (gap: string, detail: string, fix: string): Gap => ({ available: false, gap, detail, fix });

/** The highest number, and of those the plain one. */
function latestPhone({ supportedDeviceTypes: all }: Runtime): (typeof all)[number] | undefined {
  const rank = (name: string): number => Number(/^iPhone (\d+)/.exec(name)?.[1] ?? 0) - name.length / 1000;
  return all.toSorted((a, b) => rank(b.name) - rank(a.name))[0];
}

export class IosDriver implements DeviceDriver {
  private readonly usualDevice: string | undefined;
  private readonly file: BridgeFile;

  constructor({ device, bridge_url }: z.output<typeof iosSettings>, folder: string) {
    this.usualDevice = device;
    this.file = new BridgeFile(folder, bridge_url);
  }

  async check(choice?: DeviceChoice): Promise<DeviceStatus> {
    const plan = await this.plan(choice);
    return plan.available
      ? { available: true, own: true, detail: `a new ${plan.name} for each rig, on the host's network.` }
      : plan;
  }

  async installBridge(sha256: string): Promise<void> {
    if (!findXcrun()) throw new RigyardError('unavailable', 'The bridge needs macOS, with Xcode.');
    await this.file.install(sha256);
  }

  async start(
    session: DeviceSession,
    choice: DeviceChoice,
    report: (stage: string) => void,
    signal: AbortSignal,
  ): Promise<Device> {
    const plan = await this.plan(choice);
    requireAvailable(plan);
    // Both come first, so that no crash leaves a simulator that nothing knows of.
    const atDeadline = ['shutdown', 'delete'].map((verb) => ['xcrun', 'simctl', verb, nameOf(session)]);
    await session.remember({ name: plan.name });
    await session.keep({ claim: nameOf(session), atDeadline, env: toolEnv() });

    report(`creating an ${plan.name}`);
    // It is not given up midway, or the simulator might appear after the rig has looked for it.
    const udid = String(
      await simctl('The simulator was not created.', ['create', nameOf(session), ...plan.identifiers]),
    ).trim();
    const isMade = async (): Promise<boolean> =>
      (await ownSimulators(session)).some(({ state }) => state !== 'Creating');
    await waitUntil(isMade, 'The simulator was not created', BOOT_MS, signal);
    report('booting the simulator');
    await boot(udid, { signal, timeoutMs: BOOT_MS });
    report('starting the bridge');
    await simctl('The simulator did not take the bridge.', ['install', udid, this.file.app], {
      signal,
      timeoutMs: BOOT_MS,
    });
    return this.connect(session, udid, plan.name, signal);
  }

  async adopt(session: DeviceSession, signal: AbortSignal): Promise<Device> {
    const [own] = await ownSimulators(session);
    if (own?.state !== 'Booted') throw new Error('The simulator was shut down or deleted while no server was running.');
    return this.connect(session, own.udid, created.parse(await session.recall(created)).name, signal);
  }

  async release(session: DeviceSession): Promise<void> {
    if (!(await session.recall(created))) return;
    for (const { udid } of await ownSimulators(session)) {
      // It fails for one that is shut down already.
      await trySimctl(['shutdown', udid]);
      await simctl(`The simulator ${nameOf(session)} was not deleted.`, ['delete', udid]);
    }
  }

  private async connect(session: DeviceSession, udid: string, name: string, signal: AbortSignal): Promise<Device> {
    const bridge = new Bridge(udid);
    await bridge.start(signal);
    const { scale } = await bridge.call('/wda/screen', undefined, z.object({ scale: z.number().positive() }), signal);
    return new Phone(new IosHandset(bridge, { udid, name, scale }), session);
  }

  private async plan(choice?: DeviceChoice): Promise<Plan | Gap> {
    if (choice?.own_instance === false)
      throw new RigyardError('invalid', 'own_instance: an ios rig always has its own simulator.');
    if (!findXcrun() && process.platform !== 'darwin')
      return lacks('macos', 'An ios rig needs macOS.', 'Run the server on a Mac that has Xcode.');
    const found = await runtimes().catch(asRigyardError);
    if (!Array.isArray(found)) {
      const fix = 'Install Xcode, open it once, and run `sudo xcode-select -s /Applications/Xcode.app`.';
      return lacks('xcode', `Xcode's simctl does not work: ${found.guestText ?? found.message}`, fix);
    }
    if (found.length === 0)
      return lacks('runtime', 'Xcode has no iOS runtime.', 'Run `xcodebuild -downloadPlatform iOS`.');
    if (!this.file.isInstalled) {
      const fix = `An admin runs \`rigyard bridge SHA256\`, with its publisher's checksum of ${this.file.source}`;
      return lacks('bridge', 'The automation bridge, WebDriverAgent, is not installed.', fix);
    }

    const wanted = choice?.name ?? this.usualDevice;
    for (const runtime of found) {
      const type = wanted
        ? runtime.supportedDeviceTypes.find(({ name }) => foldName(name) === foldName(wanted))
        : latestPhone(runtime);
      if (type)
        return {
          available: true,
          name: `${type.name} on ${runtime.name}`,
          identifiers: [type.identifier, runtime.identifier],
        };
    }
    const all = new Set(found.flatMap(({ supportedDeviceTypes }) => supportedDeviceTypes.map(({ name }) => name)));
    const choices = `Choose from ${[...all].join(', ')}.`;
    if (choice?.name) throw new RigyardError('invalid', `device: there is no "${wanted}". ${choices}`);
    return lacks('runtime', `No iOS runtime has the simulator that [ios] device names.`, choices);
  }
}
