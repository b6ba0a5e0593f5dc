import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import type { Availability, MachineSpec, ReportStage } from '../../actors/host/machine.js';
import type { PluginBackend } from '../../plugin/backend.js';
import { requireAvailable } from '../../protocol/errors.js';
import type { Enclosure } from '../../protocol/rig.js';
import type { Images } from '../images/images.js';
import { freezeJail, thawJail } from '../jail/freezer.js';
import type { Driver, Prepared } from '../machines/driver.js';
import { LINK_SOCKET } from '../machines/handshake.js';
import type { Keeper } from '../machines/keeper.js';
import { step } from '../machines/task.js';
import { prepareOnHost } from '../native/native-driver.js';
import { bootTimeoutFor } from '../machines/time-limits.js';

/** A plugin's backend, under a keeper like any other. */
export class PluginDriver implements Driver {
  readonly name: string;
  readonly enclosure: Enclosure;

  constructor(
    private readonly backend: PluginBackend,
    private readonly images: Images,
  ) {
    this.name = backend.name;
    this.enclosure = backend.enclosure;
  }

  async check(): Promise<Availability> {
    return this.backend.check();
  }

  async prepare({ image, memoryBytes, cpus }: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<Prepared> {
    requireAvailable(await this.check());
    const planOf = ({ id, folder }: Keeper) => ({ id, folder, memoryBytes, cpus, agent: [], files: undefined });
    if (this.enclosure === 'none')
      return prepareOnHost(this.images, async (agent, keeper) => this.backend.command({ ...planOf(keeper), agent }));

    const { root, kit, agent } = await this.images.parts(image, report);
    const files = {
      root: join(root.folder, 'disk'),
      tools: join(kit.folder, 'disk'),
      agent: join(agent.folder, 'disk'),
      kernel: join(kit.folder, 'kernel'),
      initrd: join(kit.folder, 'initrd'),
    };
    return {
      accelerator: null,
      image: root.id,
      coldBootMs: bootTimeoutFor('tcg'),
      launch: (keeper, deadline) =>
        step(async () => this.backend.command({ ...planOf(keeper), files })).pipe(
          Effect.flatMap((command) => keeper.launch(command, deadline, [LINK_SOCKET])),
        ),
    };
  }

  freeze(keeper: Keeper): Promise<void> {
    return this.backend.freeze?.({ id: keeper.id, folder: keeper.folder }) ?? freezeJail(keeper);
  }

  thaw(keeper: Keeper): Promise<void> {
    return this.backend.thaw?.({ id: keeper.id, folder: keeper.folder }) ?? thawJail(keeper);
  }

  async release({ id, folder }: Keeper): Promise<void> {
    await this.backend.release?.({ id, folder });
  }
}
