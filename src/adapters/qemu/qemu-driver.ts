import { existsSync } from 'node:fs';
import { availableParallelism, cpus, release } from 'node:os';
import { join } from 'node:path';
import * as Effect from 'effect/Effect';
import type { Availability, MachineSpec, ReportStage } from '../../actors/host/machine.js';
import { requireAvailable } from '../../protocol/errors.js';
import { requireRoom } from '../host/free-space.js';
import { type BuildCache, digest } from '../images/build-cache.js';
import type { Image, Images } from '../images/images.js';
import type { JailerChoice, Unavailable } from '../jailers/choose-jailer.js';
import type { Driver, Prepared } from '../machines/driver.js';
import { LINK_SOCKET } from '../machines/handshake.js';
import type { Keeper } from '../machines/keeper.js';
import type { SharedCopies } from '../machines/shared-copies.js';
import { runTask, step, type Task } from '../machines/task.js';
import { bootTimeoutFor } from '../machines/time-limits.js';
import { type AcceleratorSource, checkAccelerator, chooseAccelerator } from './accelerator.js';
import { bootAndRestore, buildTemplate, type ColdBoot } from './cold-boot.js';
import { qemuCommand, type Shape } from './command-line.js';
import { machineTypeIn } from './device-state.js';
import { makeDurable, salvageDisk } from './durability.js';
import { holdOrigin } from './held-origin.js';
import { acceleratorObstacle, offeredAccelerator } from './host-accelerator.js';
import type { Accelerator } from './host-qemu.js';
import { findJailedQemu, type QemuTools as Tools } from './installation.js';
import { launchOnDisk, launchOnSaved, STATE } from './launch.js';
import {
  buildsOf,
  configOf,
  hostCpu,
  layerNames,
  layersIn,
  type MachineConfig,
  type PartStores,
  readConfig,
  shapeOf,
  stampOf,
  writeConfig,
} from './machine-config.js';
import { bootableMemory } from './memory-size.js';
import { BASE, PACK_PREFIX, PAGE_MAP } from './pages/page-map.js';
import { Qmp } from './qmp.js';
import { resume, runStateOf } from './run-state.js';
import { UnpackedMemory } from './unpacked-memory.js';
import { warmSpare } from './warm-up.js';
import { saveMachine, type Saving } from './snapshot.js';
import { TemplateCheck, writeSums } from './template-sums.js';
import { QEMU_ERROR } from './trial-verdict.js';

interface QemuOptions {
  images: Images;
  /** The imported disks. */
  disks: BuildCache;
  copies: SharedCopies;
  snapshot_method: Saving['method'];
  jailer: JailerChoice;
  accelerator: Accelerator | 'auto';
  /** The folder of this backend's machines. */
  machinesFolder: string;
}

type Boot = Omit<ColdBoot, 'folder' | 'withinMs'>;

/** Why this host cannot run a snapshot's memory, to follow the words "its memory". */
function obstacleToMemory(folder: string, { accelerator, host_cpu }: MachineConfig): string | undefined {
  if (!existsSync(join(folder, STATE))) return 'was not saved';
  if (accelerator !== 'tcg' && accelerator !== offeredAccelerator())
    return `needs ${accelerator.toUpperCase()}, which this host lacks`;
  return host_cpu && host_cpu !== hostCpu() ? 'was saved on another kind of processor' : undefined;
}

/** Everything that shapes a machine is on its command line, but for the builds of its disks, and the versions of QEMU and of the host's processor. */
function shapeKey(shape: Shape): string {
  const command = qemuCommand(shape, { disk: '', ram: { path: '', mode: 'shared' }, incoming: false });
  return digest(
    command,
    buildsOf(shape.parts),
    shape.qemu.version,
    shape.accelerator === 'tcg' ? null : [cpus()[0]?.model, release()],
  );
}

/** Virtual machines, each restored from a template or a snapshot. */
export class QemuDriver implements Driver {
  readonly name = 'qemu';
  readonly enclosure = 'vm';
  readonly warmSpare = warmSpare;
  readonly snapshots: NonNullable<Driver['snapshots']> = {
    save: (keeper, request) =>
      saveMachine({ ...request, keeper, stores: this.stores, method: this.options.snapshot_method }),
    makeDurable: (keeper) => makeDurable(keeper, this.stores),
    salvage: (keeper, folder) => salvageDisk(keeper, folder, this.stores),
    prepare: (folder) => this.resuming(folder),
    prepareFromDisk: (folder) => this.bootingFromDisk(folder),
    obstacleToMemory: async (folder) => obstacleToMemory(folder, await readConfig(folder)),
    hasCurrentAgent: async (folder) =>
      (await readConfig(folder)).parts.agent.id === (await this.options.images.agent()).id,
    isMemoryFile: (name) => [STATE, BASE, PAGE_MAP].includes(name) || name.startsWith(PACK_PREFIX),
    refusedMemory: (consoleTail) => QEMU_ERROR.test(consoleTail),
  };
  private readonly unpacked: UnpackedMemory;
  private readonly stores: PartStores;
  private readonly restores = Effect.unsafeMakeSemaphore(availableParallelism());
  private readonly templates = new TemplateCheck();
  private tools: Tools | undefined;

  constructor(private readonly options: QemuOptions) {
    this.stores = { cache: options.images.cache, disks: options.disks, copies: options.copies };
    this.unpacked = new UnpackedMemory(options.machinesFolder);
  }

  async check(): Promise<Availability> {
    const tools = await this.findTools();
    if (!tools.available) return tools;
    const speed = await checkAccelerator(this.acceleratorSource(tools));
    if (!speed.available) return speed;
    return { ...speed, detail: `QEMU ${tools.qemu.version.join('.')}, ${speed.detail}, jailer ${tools.jailer.name}` };
  }

  async prepare(spec: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<Prepared> {
    const tools = await this.findTools();
    requireAvailable(tools);
    const { images, machinesFolder } = this.options;
    const { image } = spec;
    const parts = await images.parts(image, report);
    const emulated: Shape = {
      qemu: tools.qemu,
      accelerator: 'tcg',
      parts,
      memoryBytes: bootableMemory(spec.memoryBytes),
      withoutAvx: image.warmDriver !== undefined,
      cpus: Math.min(spec.cpus, availableParallelism()),
    };
    const base = { image, jailer: tools.jailer, machinesFolder };
    const trial = (tried: Shape, withinMs: number, folder: string): Task =>
      bootAndRestore({ ...base, shape: tried, folder, withinMs }, this.restoring(tools, tried, folder).launch);
    const { accelerator, notes } = await chooseAccelerator(this.acceleratorSource(tools), emulated, trial, report);
    const shape = { ...emulated, accelerator };

    const name = `template-${image.name}-${digest(shapeKey(shape), image.warmUp, image.warmDriver)}`;
    const template = await this.templateOf(name, { ...base, shape }, report);
    const isDamaged = async (): Promise<boolean> => !(await this.templates.isWhole(template, true));
    return { ...this.restoring(tools, shape, template), isDamaged, notes };
  }

  async freeze(keeper: Keeper): Promise<void> {
    await runTask(Qmp.once(keeper, 'stop'));
  }

  async thaw(keeper: Keeper): Promise<void> {
    await runTask(resume(keeper));
  }

  async isStalled(keeper: Keeper): Promise<boolean> {
    return (await runTask(runStateOf(keeper))) === 'io-error';
  }

  /** Builds it if it is absent or damaged. Machines that run on the old one keep its files open. */
  private templateOf(name: string, boot: Boot, report: ReportStage): Promise<string> {
    const { cache } = this.options.images;
    const entry = join(cache.root, name);
    const build = async (folder: string, say: ReportStage): Promise<string> => {
      say(`booting the ${boot.image.name} template${existsSync(entry) ? ' again, since it was damaged' : ''}`);
      await cache.remove(name);
      await runTask(buildTemplate({ ...boot, folder, withinMs: bootTimeoutFor(boot.shape.accelerator) })).catch(
        (error: unknown) => {
          // A QEMU whose memory has no room on the disk ends without a word.
          requireRoom(cache.root);
          throw error;
        },
      );
      await writeSums(folder);
      return name;
    };
    const find = async (): Promise<string | undefined> => ((await this.templates.isWhole(entry)) ? name : undefined);
    return cache.obtain({ key: name, find, build }, report);
  }

  private async readSnapshot(folder: string, agent?: Image): Promise<{ tools: Tools; shape: Shape; layers: number }> {
    const tools = await this.findTools();
    requireAvailable(tools);
    const config = await readConfig(folder);
    return { tools, shape: shapeOf(config, tools.qemu, this.stores, folder, agent), layers: config.layers };
  }

  private async resuming(folder: string): Promise<Prepared> {
    const { tools, shape, layers } = await this.readSnapshot(folder);
    const machineType = await machineTypeIn(join(folder, STATE));
    return this.restoring(tools, { ...shape, machineType }, folder, layers);
  }

  private async bootingFromDisk(folder: string): Promise<Prepared> {
    const { tools, shape: saved, layers } = await this.readSnapshot(folder, await this.options.images.agent());
    // It may have been made on another host.
    const accelerator = saved.accelerator === offeredAccelerator() ? saved.accelerator : 'tcg';
    const cpu = saved.accelerator === 'tcg' ? saved.cpu : undefined;
    const shape = { ...saved, accelerator, cpu, memoryBytes: bootableMemory(saved.memoryBytes) };
    const record = async (keeper: Keeper): Promise<void> => {
      // No file has this stamp, so a snapshot of this machine takes none of the old memory.
      const origin = { folder: await holdOrigin(keeper, folder, this.stores, layerNames(layers)), stamp: 'none' };
      await writeConfig(keeper.folder, { ...configOf(shape, layers), saved: origin }, this.stores);
    };
    const launch = (keeper: Keeper, deadline: number): Task =>
      Effect.andThen(
        step(() => record(keeper)),
        launchOnDisk({ keeper, jailer: tools.jailer, shape, deadline }, folder, layersIn(folder, layers)),
      );
    return { accelerator, image: shape.parts.root.id, coldBootMs: bootTimeoutFor(accelerator), launch };
  }

  /** `saved` is a snapshot or, if it has no layers, a template. */
  private restoring({ jailer }: Tools, shape: Shape, saved: string, layers = 0): Prepared {
    const start = (keeper: Keeper, deadline: number, ram: string): Task =>
      Effect.gen(this, function* () {
        const stamp = yield* step(() => stampOf(join(saved, BASE)));
        const state = yield* launchOnSaved({ keeper, jailer, shape, deadline }, saved, layersIn(saved, layers), ram);
        // These are written while QEMU starts.
        const folder = layers > 0 ? yield* step(() => holdOrigin(keeper, saved, this.stores)) : saved;
        const config = { ...configOf(shape, layers), saved: { folder, stamp } };
        yield* step(() => writeConfig(keeper.folder, config, this.stores));
        // The guest was saved with its link connected. If it wakes to find no host there, it is slow to look again.
        yield* step(() => keeper.connectAhead(LINK_SOCKET));
        const qmp = yield* Qmp.connect(keeper);
        yield* qmp.migrateFrom(state);
        yield* qmp.execute('cont');
      }).pipe(Effect.scoped, this.restores.withPermits(1));
    const launch = (keeper: Keeper, deadline: number): Task =>
      Effect.scoped(Effect.flatMap(this.unpacked.of(saved, shape.memoryBytes), (ram) => start(keeper, deadline, ram)));
    return { accelerator: shape.accelerator, image: shape.parts.root.id, launch };
  }

  /** Only success is remembered, so that what an admin installs meanwhile is found. */
  private async findTools(): Promise<Tools | Unavailable> {
    if (this.tools) return this.tools;
    const found = await findJailedQemu(this.options.jailer);
    return found.available ? (this.tools = found) : found;
  }

  private acceleratorSource({ qemu, jailer }: Tools): AcceleratorSource {
    const { images, accelerator: chosen } = this.options;
    return { cache: images.cache, qemu, chosen, obstacle: acceleratorObstacle(), setting: jailer.name };
  }
}
