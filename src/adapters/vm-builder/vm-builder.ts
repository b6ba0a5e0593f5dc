import { createReadStream, createWriteStream } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { pipeline as streaming, type Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { extract } from 'tar-stream';
import type { Availability, ReportStage } from '../../actors/host/machine.js';
import { requireAvailable, RigyardError } from '../../protocol/errors.js';
import { tempFolder } from '../host/files.js';
import { requireRoom } from '../host/free-space.js';
import { packageFile } from '../host/package-files.js';
import { type BuildCache, digest } from '../images/build-cache.js';
import { BuildLog } from '../images/build-log.js';
import { type Bootstrap, type Builder, DISK_MB } from '../images/builder.js';
import { requireSources, SUITE } from '../images/debian-mirror.js';
import { chosenMirror } from '../images/stored-mirror.js';
import { writeTarDisk } from '../images/tar-disk.js';
import type { JailerChoice } from '../jailers/choose-jailer.js';
import { bootTimeoutFor, trialTimeout } from '../machines/time-limits.js';
import { offeredAccelerator } from '../qemu/host-accelerator.js';
import type { Accelerator, Qemu } from '../qemu/host-qemu.js';
import { findJailedQemu } from '../qemu/installation.js';
import { createSparse } from '../qemu/launch.js';
import { Mirror } from './mirror.js';
import { type MachineRun, type Outcome, runMachine } from './run-machine.js';

const MB = 1024 ** 2;
/** Room for an image's files twice over: as mmdebstrap installs them, and as they are unpacked for the disk. */
const SCRATCH_MB = 2 * DISK_MB.root;
const RESULTS_MB = 128;
/** What the scripts leave beside the disk. */
const RESULTS = ['kernel', 'initrd', 'contents', 'sources'];
const TOOLS = ['mmdebstrap', 'e2fsprogs', 'mawk', 'mount'];
/** Where `assets/builder/run.sh` has the scripts, and wants their output. */
const GUEST = { scripts: '/rigyard/image', out: '/var/tmp/out' };

interface VmBuilderOptions {
  cache: BuildCache;
  mirror: string | undefined;
  accelerator: Accelerator | 'auto';
  jailer: JailerChoice;
}

interface Job extends Pick<MachineRun, 'command' | 'mirror' | 'log'> {
  out: string;
  diskMb: number;
  input?: Readable;
}

async function takeResults(tar: string, out: string): Promise<void> {
  // Its error comes out of the loop.
  for await (const entry of streaming(createReadStream(tar), extract(), () => {})) {
    const name = posix.basename(entry.header.name);
    if (RESULTS.includes(name)) await writeFile(join(out, name), await buffer(entry));
    else entry.resume();
  }
}

/** Builds in a small virtual machine of Debian's own tools. Of the host, that takes only QEMU. */
export class VmBuilder implements Builder {
  constructor(private readonly options: VmBuilderOptions) {}

  async check(): Promise<Availability> {
    const tools = await findJailedQemu(this.options.jailer);
    return tools.available ? { available: true, detail: 'built on first use, in a virtual machine' } : tools;
  }

  async bootstrap({ kind, options, sources, out, log }: Bootstrap, report: ReportStage): Promise<boolean> {
    const diskMb = DISK_MB[kind];
    const script = ['bash', `${GUEST.scripts}/build.sh`, kind, GUEST.out, `${diskMb}M`];
    const command = [...script, '--mode=root', ...options, SUITE, '-', ...sources];
    return this.run({ command, mirror: await Mirror.of(sources), out, diskMb, log }, report);
  }

  async writeDisk(input: Readable, out: string, report: ReportStage): Promise<void> {
    const diskMb = DISK_MB.root;
    const command = ['sh', `${GUEST.scripts}/write-disk.sh`, GUEST.out, `${diskMb}M`];
    const said = new BuildLog();
    if (!(await this.run({ command, mirror: undefined, out, diskMb, input, log: said.add }, report)))
      throw new RigyardError('unavailable', `The image's disk could not be written.\n${said.tail}`);
  }

  /** The folder that the machine boots from. */
  private async bootFiles({ arch }: Qemu, report: ReportStage): Promise<string> {
    const init = await readFile(packageFile('assets/builder/init.sh'));
    const recipe = { arch: arch === 'x64' ? 'amd64' : arch, tools: TOOLS, init };
    return this.options.cache.ensure(`builder-${digest(SUITE, arch, TOOLS, init)}`, report, async (draft, say) => {
      say('downloading the builder');
      // Most hosts never need these libraries, which are slow to load.
      const { assemble } = await import('./assemble.js');
      const sources = await requireSources(chosenMirror(this.options.mirror, this.options.cache.root));
      await assemble(await Mirror.of(sources), recipe, draft);
    });
  }

  /** An accelerator can open and still not run a guest. With `auto`, emulation then takes its place. */
  private async withAccelerator(run: (accelerator: Accelerator, bootMs: number) => Promise<Outcome>): Promise<Outcome> {
    const { accelerator } = this.options;
    if (accelerator !== 'auto') return run(accelerator, bootTimeoutFor(accelerator));
    const offered = offeredAccelerator();
    const outcome = offered ? await run(offered, trialTimeout()) : 'not booted';
    return outcome === 'not booted' ? run('tcg', bootTimeoutFor('tcg')) : outcome;
  }

  /** Gives whether the command succeeded. */
  private async run(job: Job, report: ReportStage): Promise<boolean> {
    const tools = await findJailedQemu(this.options.jailer);
    requireAvailable(tools);
    const { qemu, jailer } = tools;
    await using work = await tempFolder(join(job.out, 'builder-'));
    const at = (name: string): string => join(work.path, name);
    if (job.input) await pipeline(job.input, createWriteStream(at('input')));
    const folder = await this.bootFiles(qemu, report);
    const readOnly = { tools: join(folder, 'tools'), scripts: at('scripts'), ...(job.input && { input: at('input') }) };
    const writable = { disk: join(job.out, 'disk'), scratch: at('scratch'), results: at('results') };
    await Promise.all([
      writeTarDisk(readOnly.scripts, packageFile('assets'), ['builder', 'image']),
      createSparse(writable.disk, job.diskMb * MB),
      createSparse(writable.scratch, SCRATCH_MB * MB),
      createSparse(writable.results, RESULTS_MB * MB),
    ]);

    const said = new BuildLog();
    const log = (line: string): void => {
      said.add(line);
      job.log(line);
    };
    const runWith = (accelerator: Accelerator, bootMs: number): Promise<Outcome> => {
      report(accelerator === 'tcg' ? 'starting the builder, under emulation' : 'starting the builder');
      return runMachine({ ...job, machine: { qemu, accelerator, folder, readOnly, writable }, jailer, log, bootMs });
    };
    const outcome = await this.withAccelerator(runWith);
    if (outcome === 'done') await takeResults(writable.results, job.out);
    else requireRoom(job.out);
    if (outcome === 'done' || outcome === 'failed') return outcome === 'done';
    const what = outcome === 'lost' ? 'ended before its work was done' : 'did not boot';
    throw new RigyardError('unavailable', `The builder's virtual machine ${what}.\n${said.tail}`);
  }
}
