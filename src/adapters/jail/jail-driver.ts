import { mkdir, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import * as Effect from 'effect/Effect';
import type { Availability, MachineSpec, ReportStage } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { requireAvailable } from '../../protocol/errors.js';
import { findProgram, programPath } from '../host/find-program.js';
import type { Image, Images } from '../images/images.js';
import { cannotJail, chooseJailer, type JailerChoice, type JailerStatus } from '../jailers/choose-jailer.js';
import { NOBODY } from '../jailers/jailer.js';
import type { Driver, Prepared } from '../machines/driver.js';
import { hostnameOf, LINK_SOCKET } from '../machines/handshake.js';
import type { Keeper } from '../machines/keeper.js';
import { step, type Task } from '../machines/task.js';
import { freezeJail, thawJail } from './freezer.js';
import { HOST_USER, jailCommand } from './jail-command.js';
import { tryJail } from './jail-trial.js';
import { NOOP_CHOWN_PROGRAM } from './noop-chown.js';

const PROGRAMS = ['unshare', 'setpriv', 'debugfs'];

/** The same image and agent in namespaces, on the host's kernel. */
export class JailDriver implements Driver {
  readonly name = 'jail';
  readonly enclosure = 'shared_kernel';
  readonly freeze = freezeJail;
  readonly thaw = thawJail;
  private readonly choice: JailerChoice;
  private status: JailerStatus | undefined;

  constructor(
    private readonly images: Images,
    jailer: JailerChoice,
  ) {
    this.choice = jailer;
  }

  async check(): Promise<Availability> {
    const status = await this.findJailer();
    return status.available ? { available: true, detail: `${status.jailer.name}; shares the host's kernel` } : status;
  }

  async prepare({ image }: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<Prepared> {
    const status = await this.findJailer();
    requireAvailable(status);
    const { root, kit, agent } = await this.images.parts(image, report);
    const links = {
      lower: await this.unpack(root, report),
      tools: await this.unpack(kit, report),
      agent: join(agent.folder, 'files'),
    };

    const linkParts = async (keeper: Keeper): Promise<void> => {
      for (const [name, target] of Object.entries(links)) {
        await this.images.cache.lease(basename(dirname(target)), keeper.folder);
        await symlink(target, join(keeper.folder, name));
      }
    };
    const launch = (keeper: Keeper, deadline: number): Task =>
      Effect.andThen(
        step(() => linkParts(keeper)),
        keeper.launch(jailCommand(status.jailer, hostnameOf(keeper.id)), deadline, [LINK_SOCKET], NOOP_CHOWN_PROGRAM),
      );
    return { accelerator: null, image: root.id, launch };
  }

  private async findJailer(): Promise<JailerStatus> {
    if (this.status?.available) return this.status;
    if (process.platform !== 'linux')
      return { available: false, detail: 'A jail needs Linux.', fix: 'Use the qemu backend.' };
    if (this.choice === 'none') {
      return {
        available: false,
        detail: 'A jail needs a jailer, and [rigs] jailer is "none".',
        fix: 'Remove that setting, or use the qemu backend.',
      };
    }
    const missing = PROGRAMS.find((name) => !findProgram(name));
    if (missing) return { available: false, detail: `${missing} is not installed.`, fix: 'Run `rigyard setup`.' };
    const found = chooseJailer(this.choice);
    if (!found.available) return found;
    return (this.status = await tryJail(found.jailer).then(
      () => found,
      (error: unknown) => cannotJail(found.jailer, error),
    ));
  }

  /** A disk's files as a folder. All belong to the jail's one user: an overlay cannot copy up what another owns. */
  private async unpack({ id, folder }: Image, report: ReportStage): Promise<string> {
    const entry = await this.images.cache.ensure(`tree-${id}-${HOST_USER}`, report, async (draft, say) => {
      say('unpacking the image');
      const options = { cwd: draft, env: { PATH: programPath() } };
      await mkdir(join(draft, 'files'));
      await runProgram('debugfs', ['-R', 'rdump / files', join(folder, 'disk')], options);
      await runProgram('chmod', ['755', 'files'], options);
      if (HOST_USER === 0) await runProgram('chown', ['-hR', `${NOBODY}:${NOBODY}`, 'files'], options);
    });
    return join(entry, 'files');
  }
}
