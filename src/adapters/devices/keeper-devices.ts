import { join } from 'node:path';
import {
  BootFailure,
  type DeviceBackend,
  type Machine,
  type ReportStage,
  type Usage,
} from '../../actors/host/machine.js';
import type { Device, DeviceChoice, DeviceDriver, DeviceStatus } from '../../plugin/device.js';
import { asRigyardError, messageOf } from '../../protocol/errors.js';
import { Keeper } from '../machines/keeper.js';
import { withNewKeeper } from '../machines/new-keeper.js';
import { runTask, step } from '../machines/task.js';
import { usageUnder } from '../machines/usage.js';
import { KeeperSession } from './keeper-session.js';

const REPLY_MS = 60_000;

interface DeviceOptions {
  name: string;
  driver: DeviceDriver;
  machinesFolder: string;
  /** One for all homes, since they share the host's devices. */
  claimsFolder: string;
  warn(message: string): void;
}

function failure(error: unknown, consoleTail: string): BootFailure {
  return new BootFailure(messageOf(error), [asRigyardError(error).guestText, consoleTail].filter(Boolean).join('\n'));
}

/** Gives each of a driver's devices a folder and a keeper. */
export class KeeperDevices implements DeviceBackend {
  readonly name: string;
  readonly enclosure = 'none';
  readonly installBridge: DeviceBackend['installBridge'];
  private readonly folder: string;
  private readonly devices = new Map<string, Device>();

  constructor(private readonly options: DeviceOptions) {
    this.name = options.name;
    this.installBridge = options.driver.installBridge?.bind(options.driver);
    this.folder = join(options.machinesFolder, options.name);
  }

  check(choice?: DeviceChoice): Promise<DeviceStatus> {
    return this.options.driver.check(choice);
  }

  attach(choice: DeviceChoice, deadline: number, report: ReportStage, signal: AbortSignal): Promise<Machine> {
    const { driver, claimsFolder } = this.options;
    const start = async (keeper: Keeper): Promise<Machine> => {
      const session = new KeeperSession(keeper, claimsFolder, deadline);
      return this.machineOf(keeper.id, await driver.start(session, choice, report, signal));
    };
    const plan = { parent: this.folder, keep: true, destroy: ({ id }: Keeper) => this.destroy(id), failure };
    return runTask(withNewKeeper(plan, (keeper) => step(() => start(keeper))));
  }

  async adopt(id: string, signal: AbortSignal): Promise<Machine> {
    const session = new KeeperSession(new Keeper(this.folder, id), this.options.claimsFolder);
    if (!(await session.isKept())) throw new Error('The device ended, or was given up, while no server was running.');
    return this.machineOf(id, await this.options.driver.adopt(session, signal));
  }

  list(): Promise<string[]> {
    return Keeper.list(this.folder);
  }

  usage(ids: readonly string[]): Promise<Map<string, Usage>> {
    return usageUnder(this.folder, ids);
  }

  async destroy(id: string): Promise<string> {
    const keeper = new Keeper(this.folder, id);
    this.devices.get(id)?.[Symbol.dispose]();
    this.devices.delete(id);
    try {
      await this.options.driver.release(new KeeperSession(keeper, this.options.claimsFolder));
    } catch (error) {
      // Its folder stays, so the next sweep tries again.
      this.options.warn(
        `A device of ${this.name} was not released, and will be tried again when the server stops or starts: ${messageOf(error)}`,
      );
      await keeper.end();
      return '';
    }
    return keeper.destroy();
  }

  private machineOf(id: string, device: Device): Machine {
    this.devices.set(id, device);
    return {
      id,
      device,
      accelerator: null,
      image: null,
      replyTimeoutMs: REPLY_MS,
      lost: device.lost,
      onStream: () => {},
      freeze: () => device.freeze(),
      thaw: () => device.thaw(),
    };
  }
}
