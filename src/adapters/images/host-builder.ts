import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Availability } from '../../actors/host/machine.js';
import { runProgram } from '../../plugin/programs.js';
import { messageOf } from '../../protocol/errors.js';
import { findProgram, programPath } from '../host/find-program.js';
import { packageFile } from '../host/package-files.js';
import { type Bootstrap, type Builder, DISK_MB, type Work } from './builder.js';
import { aptProxies, SUITE } from './debian-mirror.js';

const PROGRAMS: Record<Work, string[]> = {
  bootstrap: ['mmdebstrap', 'fakeroot', 'mke2fs', 'dpkg-query', 'apt-get'],
  disk: ['fakeroot', 'mke2fs'],
};
const IN_A_VM = 'set [images] builder = "auto", to build in a virtual machine.';

const isRoot = (): boolean => process.getuid?.() === 0;

/** Root in a container may not make namespaces, and needs none. */
async function bootstrapMode(): Promise<string> {
  if (!isRoot()) return 'unshare';
  return runProgram('unshare', ['--mount', 'true']).then(
    () => 'unshare',
    () => 'root',
  );
}

/** AppArmor decides by the program, and may allow a namespace but no mount in it. So mmdebstrap itself tries both. */
function tryNamespace(): Promise<string | undefined> {
  const options = { cwd: '/', env: { PATH: programPath(), LC_ALL: 'C' } };
  return runProgram('mmdebstrap', ['--unshare-helper', 'mount', '-t', 'tmpfs', 'trial', '/tmp'], options).then(
    () => undefined,
    (error: unknown) => messageOf(error).split('\n')[0],
  );
}

/** Builds with the host's own programs. */
export class HostBuilder implements Builder {
  async check(work: Work): Promise<Availability> {
    const cannot = (why: string, fix?: string): Availability => ({
      available: false,
      detail: `This host cannot build an image by itself: ${why}.`,
      fix: fix ? `${fix} Or ${IN_A_VM}` : `Instead, ${IN_A_VM}`,
    });
    if (process.platform !== 'linux') return cannot('that takes Linux');
    const missing = PROGRAMS[work].filter((name) => !findProgram(name));
    if (missing.length > 0)
      return cannot(`it has no ${missing.join(', ')}`, findProgram('apt-get') && 'Run `rigyard setup`.');
    const fault = work === 'bootstrap' && !isRoot() && (await tryNamespace());
    if (fault) return cannot(fault, 'Give this user a range in /etc/subuid and /etc/subgid, and user namespaces.');
    return { available: true, detail: 'built on first use' };
  }

  async bootstrap({ kind, options, sources, out, log }: Bootstrap): Promise<boolean> {
    const script = [packageFile('assets/image/build.sh'), kind, out, `${DISK_MB[kind]}M`];
    const args = [...script, `--mode=${await bootstrapMode()}`, ...options, SUITE, '-', ...sources];
    // The build runs as another user, who may not enter the cache; and /tmp is often memory.
    const own = { PATH: programPath(), TMPDIR: '/var/tmp', LC_ALL: 'C', FAKEROOT: 'fakeroot' };
    const env = { ...(await aptProxies()), ...process.env, ...own };
    const child = spawn('bash', args, { cwd: '/', env, detached: true, stdio: ['pipe', 'ignore', 'pipe'] });
    createInterface({ input: child.stderr }).on('line', log);
    child.once('exit', () => child.stdin.destroy());
    const [status] = await once(child, 'close');
    return status === 0;
  }

  async writeDisk(tar: Readable, out: string): Promise<void> {
    const env = { PATH: programPath(), FAKEROOTDONTTRYCHOWN: '1', LC_ALL: 'C.UTF-8' };
    const script = packageFile('assets/image/write-disk.sh');
    await runProgram('fakeroot', ['sh', script, out, `${DISK_MB.root}M`], { input: tar, env });
  }
}
