import { execFile } from 'node:child_process';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { GUEST_BUSYBOX, type GuestRequests } from '../src/protocol/guest-services.js';
import { tryJson } from '../src/protocol/json.js';
import { type Account, accountOf, textOf } from './accounts.js';
import { defaults, onHost } from './identity.js';

const STORED = '/var/lib/rigyard/session.json';

/** What the rig was opened with. It is on the disk too, so it outlasts this agent and the machine's memory. */
export const session: GuestRequests['session.set'] = {
  env: {},
  ...(onHost ? {} : (tryJson(textOf(STORED)) as object)),
};

/** The account of a request that names that user, or none. */
export const accountFor = (user: string | undefined): Account | undefined => accountOf(user ?? session.user);

/** What every account's commands start with. */
export const sharedEnv = (): Record<string, string> => ({ ...defaults.env, ...defaults.briefed, ...session.env });

export function envFor(account: Account | undefined): Record<string, string> {
  if (!account) return sharedEnv();
  const { name, home } = account;
  const { PATH = '', HOME = '/root' } = defaults.env;
  const folders = PATH.split(':').map((folder) => (folder === `${HOME}/.local/bin` ? `${home}/.local/bin` : folder));
  return { ...sharedEnv(), PATH: folders.join(':'), HOME: home, USER: name, LOGNAME: name, ...session.env };
}

export async function setSession({ user, env }: GuestRequests['session.set']): Promise<void> {
  const account = accountOf(user);
  Object.assign(session, { user, env });
  if (onHost) return;
  mkdirSync(dirname(STORED), { recursive: true });
  writeFileSync(STORED, JSON.stringify(session));
  if (user === undefined) return;
  const { uid = 0, gid = 0 } = account ?? {};
  mkdirSync(defaults.workdir, { recursive: true });
  // An image may start its commands there, and then holds no project.
  if (defaults.workdir !== '/' && statSync(defaults.workdir).uid !== uid)
    await promisify(execFile)(GUEST_BUSYBOX, ['chown', '-hR', `${uid}:${gid}`, defaults.workdir]);
}
