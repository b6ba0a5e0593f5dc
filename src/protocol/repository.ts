const SCP_STYLE = /^((?:[\w.-]+@)?([a-z0-9][a-z0-9.-]*\.[a-z0-9-]+):)(?!\/\/)(.+)$/i;
const PATH = /^[\w~+-][\w.~+-]*(\/(?!\.{1,2}(\/|$))[\w.~+-]+)*$/;

/** A git repository on a forge. */
export interface Repository {
  /** As it was given, without credentials. */
  url: string;
  host: string;
  /** Null for an SSH-style address, which does not tell the port of HTTPS. */
  port: number | null;
  /** Without `.git`. */
  path: string;
  /** The start of an SSH-style address, which git is told to replace. */
  sshPrefix: string | null;
}

/** A repository's path in its one spelling, or undefined if a server could read it as another. */
export function repositoryPath(path: string): string | undefined {
  const clean = path
    .replace(/^\//, '')
    .replace(/\/$/, '')
    .replace(/\.git$/, '');
  return PATH.test(clean) ? clean : undefined;
}

/** Reads an HTTP(S) or SSH-style remote. Undefined for any other, such as a path. */
export function parseRepository(typed: string): Repository | undefined {
  const text = typed.trim();
  const [, prefix, scpHost, scpPath] = SCP_STYLE.exec(text) ?? [];
  if (prefix && scpHost && scpPath) {
    const path = repositoryPath(scpPath);
    return path ? { url: text, host: scpHost.toLowerCase(), port: null, path, sshPrefix: prefix } : undefined;
  }
  const url = URL.parse(text);
  const path = url && repositoryPath(url.pathname);
  if (!url || !path || !/^(https?|(git\+)?ssh):$/.test(url.protocol) || !url.hostname) return undefined;
  const ssh = url.protocol.endsWith('ssh:');
  const origin = `${url.protocol}//${ssh && url.username ? `${url.username}@` : ''}${url.host}`;
  return {
    url: origin + url.pathname,
    host: url.hostname.toLowerCase().replace(/\.$/, ''),
    port: ssh ? null : Number(url.port || (url.protocol === 'http:' ? 80 : 443)),
    path,
    sshPrefix: ssh ? `${origin}/` : null,
  };
}

/** Forges take no heed of letter case. The port does not count, since each credential is bound to its own. */
export function sameRepository(a: Pick<Repository, 'host' | 'path'>, b: Pick<Repository, 'host' | 'path'>): boolean {
  return a.host === b.host && a.path.toLowerCase() === b.path.toLowerCase();
}
