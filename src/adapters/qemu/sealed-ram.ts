import { closeSync, openSync } from 'node:fs';
import { runProgram } from '../../plugin/programs.js';

const MFD_CLOEXEC_AND_SEALING = 0x1 | 0x2;
const F_ADD_SEALS = 1033;
/** Against more seals, shrinking, growing and writing. */
const ALL_SEALS = 0x1 | 0x2 | 0x4 | 0x8;
const KEPT_MS = 60 * 60_000;

async function sealedCopy(path: string): Promise<number> {
  const libc = (await import('koffi')).default.load('libc.so.6');
  const fd = Number(
    libc.func('int memfd_create(const char *, unsigned int)')('rigyard-template', MFD_CLOEXEC_AND_SEALING),
  );
  if (fd < 0) throw new Error('The host gave no memory for a template.');
  try {
    await runProgram('cp', ['--sparse=always', path, '/proc/self/fd/3'], { fds: [fd] });
    if (libc.func('int fcntl(int, int, int)')(fd, F_ADD_SEALS, ALL_SEALS) < 0)
      throw new Error('A template could not be sealed.');
    return fd;
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/**
 * QEMU before 8.2 opens a template's memory for writing, though it maps it privately. One that escaped could then poison
 * every later rig. So it gets a copy in memory that the kernel lets no one change, and all rigs share that copy.
 */
export class SealedRam {
  private readonly copies = new Map<string, { fd: Promise<number>; expiry: NodeJS.Timeout }>();

  /** Gives a descriptor, which the caller closes. */
  async open(path: string): Promise<number> {
    let copy = this.copies.get(path);
    if (!copy) {
      const fd = sealedCopy(path);
      const forget = (): void => {
        clearTimeout(expiry);
        this.copies.delete(path);
        // A copy that failed has nothing to close, and its callers were told.
        fd.then(closeSync, () => {});
      };
      const expiry = setTimeout(forget, KEPT_MS).unref();
      fd.catch(forget);
      this.copies.set(path, (copy = { fd, expiry }));
    }
    copy.expiry.refresh();
    return openSync(`/proc/self/fd/${await copy.fd}`, 'r');
  }
}
