import { mkdir, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import * as Effect from 'effect/Effect';
import type { Availability, MachineSpec, ReportStage } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { requireAvailable } from '../../protocol/errors.js';
import { GUEST_BUSYBOX } from '../../protocol/guest-services.js';
import { findProgram, programPath } from '../host/find-program.js';
import { packageFile } from '../host/package-files.js';
import type { Image, Images } from '../images/images.js';
import { chooseJailer, type JailerChoice, type JailerStatus } from '../jailers/choose-jailer.js';
import { type Jailer, NOBODY } from '../jailers/jailer.js';
import type { Driver, Prepared } from '../machines/driver.js';
import { hostnameOf, LINK_SOCKET } from '../machines/handshake.js';
import type { Keeper } from '../machines/keeper.js';
import { step, type Task } from '../machines/task.js';
import { freezeJail, thawJail } from './freezer.js';
import { NOOP_CHOWN_POLICY, NOOP_CHOWN_PROGRAM } from './noop-chown.js';

/** What root needs for its own files, processes, ports and routes. They hold only inside the jail's user namespace. */
const CAPABILITIES = [
  'CHOWN',
  'DAC_OVERRIDE',
  'FOWNER',
  'FSETID',
  'KILL',
  'SETGID',
  'SETUID',
  'NET_BIND_SERVICE',
  'NET_ADMIN',
].map((name) => `CAP_${name}`);
const PROGRAMS = ['unshare', 'setpriv', 'debugfs'];

/** The seccomp filter's descriptor comes after that of the link. */
const FILTER_FD = 4;

const hostUser = process.getuid?.() ?? 0;

function jailCommand(jailer: Jailer, keeper: Keeper): string[] {
  const jailed = jailer.command({
    argv: [GUEST_BUSYBOX, 'sh', '/.rigyard/agent/init.sh', 'jail'],
    root: '/mnt',
    hostname: hostnameOf(keeper.id),
    capabilities: CAPABILITIES,
    fdCount: 1,
    seccomp: { programFd: FILTER_FD, policy: NOOP_CHOWN_POLICY },
  });
  const mount = ['sh', packageFile('assets/machine/jail-root.sh')];
  if (hostUser !== 0) return ['unshare', '--mount', '--map-root-user', ...mount, '0', ...jailed];
  // The guest's root is never the host's. A bubblewrap that gained root by its setuid bit would refuse to give capabilities.
  const asNobody = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups', '--no-new-privs'];
  return ['unshare', '--mount', ...mount, String(NOBODY), ...asNobody, ...jailed];
}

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
        keeper.launch(jailCommand(status.jailer, keeper), deadline, [LINK_SOCKET], NOOP_CHOWN_PROGRAM),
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
    return (this.status = await chooseJailer(this.choice));
  }

  /** A disk's files as a folder. All belong to the jail's one user: an overlay cannot copy up what another owns. */
  private async unpack({ id, folder }: Image, report: ReportStage): Promise<string> {
    const entry = await this.images.cache.ensure(`tree-${id}-${hostUser}`, report, async (draft, say) => {
      say('unpacking the image');
      const options = { cwd: draft, env: { PATH: programPath() } };
      await mkdir(join(draft, 'files'));
      await runProgram('debugfs', ['-R', 'rdump / files', join(folder, 'disk')], options);
      await runProgram('chmod', ['755', 'files'], options);
      if (hostUser === 0) await runProgram('chown', ['-hR', `${NOBODY}:${NOBODY}`, 'files'], options);
    });
    return join(entry, 'files');
  }
}
