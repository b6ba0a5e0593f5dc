import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { shellWord } from '../../protocol/shell-word.js';

export const HOST_SUFFIX = '.rigyard';
/** SSH has to name an account. This stands for whichever the rig was opened with. */
export const OWN_ACCOUNT = 'rigyard-default';
/** With neither a command nor a terminal, a shell reads its commands from stdin. */
export const PLAIN_SHELL = 'exec "${SHELL:-sh}"';

/** An editor may have neither this shell's PATH nor its variables. A token is never written. */
function proxyCommand(): string {
  const { RIGYARD_HOME: home, RIGYARD_URL: url } = process.env;
  const variables = [...(home ? [`RIGYARD_HOME=${resolve(home)}`] : []), ...(url ? [`RIGYARD_URL=${url}`] : [])];
  const program = [process.execPath, fileURLToPath(new URL('../main.js', import.meta.url))];
  const words = [...(variables.length > 0 ? ['env', ...variables] : []), ...program];
  return `${words.map(shellWord).join(' ').replaceAll('%', '%%')} ssh --stdio '%h'`;
}

/** For these rigs, or else for all. */
export function sshConfig(ids: readonly string[]): string {
  const hosts = ids.length > 0 ? ids.flatMap((id) => [id, id + HOST_SUFFIX]) : ['rig_*', `*${HOST_SUFFIX}`];
  const settings = [
    `ProxyCommand ${proxyCommand()}`,
    `User ${OWN_ACCOUNT}`,
    '# SSH ends in that command, on this host, and it makes a new key each time.',
    'StrictHostKeyChecking no',
    'UserKnownHostsFile /dev/null',
    'LogLevel ERROR',
  ];
  return `\nHost ${hosts.join(' ')}\n${settings.map((line) => `  ${line}\n`).join('')}`;
}
