import { symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import * as Effect from 'effect/Effect';
import type { Availability, MachineSpec, ReportStage } from '../../actors/host/machine.js';
import { messageOf, requireAvailable } from '../../protocol/errors.js';
import { findProgram } from '../host/find-program.js';
import type { Image, Images } from '../images/images.js';
import { cannotJail, chooseJailer, type JailerChoice, type Unavailable } from '../jailers/choose-jailer.js';
import type { Driver, Prepared } from '../machines/driver.js';
import { hostnameOf, LINK_SOCKET } from '../machines/handshake.js';
import type { Keeper } from '../machines/keeper.js';
import { step, type Task } from '../machines/task.js';
import { freezeJail, thawJail } from './freezer.js';
import { unpackDisk } from './image-tree.js';
import { jailCommand, type JailMaker } from './jail-command.js';
import { tryJail } from './jail-trial.js';
import { findJailUsers, HOST_USER, type JailUsers } from './jail-users.js';
import { findDelegatedCgroup, handOnMemory, limitMemory, removeCgroup } from './memory-limit.js';
import { NOOP_CHOWN_PROGRAM } from './noop-chown.js';

const PROGRAMS = ['unshare', 'setpriv', 'debugfs'];
const NO_IDS = 'more need 65,536 ids in /etc/subuid and /etc/subgid, the program newuidmap, and util-linux 2.38';
const NO_CGROUP = 'memory is not limited, since the server has no delegated cgroup';

type Status = Unavailable | { available: true; maker: JailMaker; detail: string };

/** The same image and agent in namespaces, on the host's kernel. */
export class JailDriver implements Driver {
  readonly name = 'jail';
  readonly enclosure = 'shared_kernel';
  readonly freeze = freezeJail;
  readonly thaw = thawJail;
  readonly release = removeCgroup;
  private readonly choice: JailerChoice;
  private status: Status | undefined;
  private cgroup: Promise<string | undefined> | undefined;

  constructor(
    private readonly images: Images,
    jailer: JailerChoice,
  ) {
    this.choice = jailer;
  }

  async check(): Promise<Availability> {
    const status = await this.findJailer();
    if (!status.available) return status;
    const memory = (await this.delegated()) ? 'memory is limited' : NO_CGROUP;
    return { available: true, detail: `${status.detail}; ${memory}; shares the host's kernel` };
  }

  async prepare({ image, memoryBytes }: Omit<MachineSpec, 'deadline'>, report: ReportStage): Promise<Prepared> {
    const status = await this.findJailer();
    requireAvailable(status);
    const { root, kit, agent } = await this.images.parts(image, report);
    const links = {
      lower: await this.unpack(root, status.maker, report),
      tools: await this.unpack(kit, status.maker, report),
      agent: join(agent.folder, 'files'),
    };

    const linkParts = async (keeper: Keeper): Promise<void> => {
      for (const [name, target] of Object.entries(links)) {
        await this.images.cache.lease(basename(dirname(target)), keeper.folder);
        await symlink(target, join(keeper.folder, name));
      }
    };
    const filter = 'enter' in status.maker ? undefined : NOOP_CHOWN_PROGRAM;
    const { cgroup, notes } = await this.prepareCgroup();
    const commandFor = async (keeper: Keeper): Promise<string[]> => {
      await linkParts(keeper);
      const command = jailCommand(status.maker, hostnameOf(keeper.id));
      return cgroup === undefined ? command : [...(await limitMemory(cgroup, keeper, memoryBytes)), ...command];
    };
    const launch = (keeper: Keeper, deadline: number): Task =>
      Effect.flatMap(
        step(() => commandFor(keeper)),
        (command) => keeper.launch(command, deadline, [LINK_SOCKET], filter),
      );
    return { accelerator: null, image: root.id, notes, launch };
  }

  private delegated(): Promise<string | undefined> {
    return (this.cgroup ??= findDelegatedCgroup());
  }

  /** A cgroup can look delegated and still refuse, as in some containers. */
  private async prepareCgroup(): Promise<{ cgroup?: string; notes?: string[] }> {
    const cgroup = await this.delegated();
    try {
      if (cgroup !== undefined) await handOnMemory(cgroup);
      return { cgroup };
    } catch (error) {
      return { notes: [`This jail's memory is not limited, since the server's cgroup refused: ${messageOf(error)}`] };
    }
  }

  private async findJailer(): Promise<Status> {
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
    const users = await this.findUsers();
    if (typeof users !== 'string') return (this.status = { available: true, maker: users, detail: 'several users' });
    const { jailer } = found;
    return (this.status = await tryJail(jailer).then(
      (): Status => ({ available: true, maker: jailer, detail: `${jailer.name}; only root, since ${users}` }),
      (error: unknown) => cannotJail(jailer, error),
    ));
  }

  /** Or else why a jail cannot have several users. */
  private async findUsers(): Promise<JailUsers | string> {
    if (this.choice !== 'auto') return '[rigs] jailer is not "auto"';
    try {
      const users = await findJailUsers();
      await tryJail(users);
      return users;
    } catch (error) {
      return `${NO_IDS} (${messageOf(error)})`;
    }
  }

  /** A disk's files as a folder. */
  private async unpack({ id, folder }: Image, maker: JailMaker, report: ReportStage): Promise<string> {
    const users = 'enter' in maker ? maker : undefined;
    const name = `tree-${id}-${HOST_USER}-${users?.key ?? 'alone'}`;
    const entry = await this.images.cache.ensure(name, report, (draft, say) => {
      say('unpacking the image');
      return unpackDisk(join(folder, 'disk'), draft, users);
    });
    return join(entry, 'files');
  }
}
