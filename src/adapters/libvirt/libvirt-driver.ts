import { existsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import * as Effect from 'effect/Effect';
import { z } from 'zod';
import type { Availability, MachineSpec, ReportStage } from '../../actors/host/machine.js';
import { Guest } from '../../plugin/guest.js';
import type { ImageRecipe } from '../../plugin/surface.js';
import { requireAvailable } from '../../protocol/errors.js';
import { formatDuration } from '../../protocol/units.js';
import { atHostSpeed } from '../host/host-speed.js';
import type { HostProcess } from '../host/process-table.js';
import type { Images } from '../images/images.js';
import type { Driver, Prepared } from '../machines/driver.js';
import { handshake } from '../machines/handshake.js';
import { Keeper } from '../machines/keeper.js';
import { withNewKeeper } from '../machines/new-keeper.js';
import { step, type Task, timeLimit } from '../machines/task.js';
import { bootTimeoutFor } from '../machines/time-limits.js';
import { type AcceleratorSource, checkAccelerator, chooseAccelerator } from '../qemu/accelerator.js';
import type { Shape } from '../qemu/command-line.js';
import { acceleratorObstacle } from '../qemu/host-accelerator.js';
import type { Accelerator, Qemu } from '../qemu/host-qemu.js';
import { bootableMemory } from '../qemu/memory-size.js';
import type { Daemon } from './daemon-uri.js';
import { diskFolderOf } from './domain-files.js';
import { domainName, qemuOf } from './domain-process.js';
import { isPaused, launchDomain, removeDomain, tellDomain } from './domain.js';
import { findLibvirt } from './installation.js';

const CREATE_MS = 120_000;

interface LibvirtOptions {
  images: Images;
  daemon: Daemon;
  accelerator: Accelerator | 'auto';
  /** The folder of this backend's machines. */
  machinesFolder: string;
}

/**
 * Virtual machines as transient domains. Each boots from its kernel: libvirt restores a saved domain only under the name
 * and UUID that it was saved with, so one template cannot serve two rigs.
 */
export class LibvirtDriver implements Driver {
  readonly name = 'libvirt';
  readonly enclosure = 'vm';
  readonly release = removeDomain;
  readonly isStalled = isPaused;
  readonly diskFolderOf = diskFolderOf;

  constructor(private readonly options: LibvirtOptions) {}

  async check(): Promise<Availability> {
    const { daemon } = this.options;
    const found = await findLibvirt(daemon);
    if (!found.available) return found;
    const speed = await checkAccelerator(this.acceleratorSource(found.qemu));
    return speed.available ? { ...speed, detail: `${daemon.uri}, ${speed.detail}, cold boots` } : speed;
  }

  async prepare(spec: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<Prepared> {
    const { images, daemon } = this.options;
    const found = await findLibvirt(daemon);
    requireAvailable(found);
    const parts = await images.parts(spec.image, report);
    const cpus = Math.min(spec.cpus, availableParallelism());
    const memoryBytes = bootableMemory(spec.memoryBytes);
    const withoutAvx = spec.image.warmDriver !== undefined;
    const emulated: Shape = { qemu: found.qemu, accelerator: 'tcg', parts, memoryBytes, cpus, withoutAvx };
    const trial = (tried: Shape, withinMs: number): Task => this.bootOnce(tried, spec.image, withinMs);
    const { accelerator, notes } = await chooseAccelerator(this.acceleratorSource(found.qemu), emulated, trial, report);
    const shape = { ...emulated, accelerator };
    return {
      accelerator,
      notes,
      image: parts.root.id,
      coldBootMs: atHostSpeed(CREATE_MS) + bootTimeoutFor(shape.accelerator),
      launch: (keeper, deadline) => launchDomain({ keeper, daemon, shape, deadline }),
      // The first start of an emulated browser can take longer than a rig waits for any answer.
      async warm(link, signal) {
        const { name, warmDriver } = spec.image;
        if (!warmDriver || shape.accelerator !== 'tcg') return;
        report(`warming up ${name}`);
        await new Guest(link, bootTimeoutFor('tcg')).call('driver', warmDriver, z.unknown(), { signal });
      },
    };
  }

  freeze(keeper: Keeper): Promise<void> {
    return tellDomain(keeper, 'suspend');
  }

  thaw(keeper: Keeper): Promise<void> {
    return tellDomain(keeper, 'resume');
  }

  processesApart({ id }: Keeper, table: readonly HostProcess[]): HostProcess[] {
    return qemuOf(domainName(id), table);
  }

  private acceleratorSource(qemu: Qemu): AcceleratorSource {
    const { accelerator: chosen, images, daemon } = this.options;
    // The system's QEMU may open `/dev/kvm` where this user may not.
    const obstacle = daemon.system && existsSync('/dev/kvm') ? undefined : acceleratorObstacle();
    return { cache: images.cache, qemu, chosen, obstacle, setting: daemon.uri };
  }

  private bootOnce(shape: Shape, image: ImageRecipe, withinMs: number): Task {
    const { daemon, machinesFolder } = this.options;
    const destroy = (keeper: Keeper): Promise<string> => removeDomain(keeper).then(() => keeper.destroy());
    const limit = (ms: number) => timeLimit(ms, `It took more than ${formatDuration(ms)}.`);
    return withNewKeeper({ parent: machinesFolder, keep: false, destroy }, (keeper) =>
      Effect.gen(function* () {
        // A daemon probes QEMU before its first domain. That time is not the guest's.
        yield* launchDomain({ keeper, daemon, shape, deadline: Date.now() + atHostSpeed(CREATE_MS) + withinMs }).pipe(
          limit(atHostSpeed(CREATE_MS)),
        );
        const link = yield* step((signal) => handshake(keeper, image, withinMs, signal)).pipe(limit(withinMs));
        link.disconnect();
      }),
    );
  }
}
