/** The daemon must see the host's files and sockets, so it cannot be a remote one. */
export const LOCAL_URI = /^qemu(\+unix)?:\/\/\/(session|system)(\?\S*)?$/;

export interface Daemon {
  uri: string;
  /** It runs as root, and its QEMU as a user of libvirt's own. */
  system: boolean;
  /** The URI names a socket, so this is not the daemon that the host's packages set up. */
  custom: boolean;
}

export function findDaemon(configured?: string, env = process.env, root = process.geteuid?.() === 0): Daemon {
  const usual = [env.LIBVIRT_DEFAULT_URI].find((uri) => LOCAL_URI.test(uri ?? ''));
  const uri = configured ?? usual ?? (root ? 'qemu:///system' : 'qemu:///session');
  const { pathname, searchParams } = new URL(uri);
  const custom = searchParams.has('socket');
  // Root has no session: libvirt gives it the system's daemon under either name.
  return { uri, system: pathname === '/system' || (root && !custom), custom };
}
