import { appendFileSync, chownSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { USUAL_USER } from '../src/protocol/guest-services.js';
import { LinkError } from '../src/protocol/link.js';

export interface Account {
  name: string;
  uid: number;
  gid: number;
  groups: number[];
  home: string;
  shell: string;
}

const USUAL_ID = 1000;
const SKELETON = '/etc/skel';
/** Without `env_reset`, a command under sudo keeps the rig's variables, such as those that name the gate's CA. */
const SUDOERS = `${USUAL_USER} ALL=(ALL:ALL) NOPASSWD: ALL\nDefaults !env_reset, always_set_home\n`;

export const textOf = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '');

const rowsOf = (path: string): string[][] =>
  textOf(path)
    .split('\n')
    .map((line) => line.split(':'));

/** A jail has only root, unless its host has subordinate ids. */
export function hasSeveralUsers(): boolean {
  return !/^\s*\d+\s+\d+\s+1\s*$/.test(textOf('/proc/self/uid_map'));
}

export function lookUpAccount(user: string): Account | undefined {
  const rows = rowsOf('/etc/passwd');
  const row = rows.find(([name]) => name === user) ?? rows.find(([, , uid]) => uid === user);
  if (!row) return undefined;
  const [name = '', , uid, gid, , home, shell] = row;
  const joined = rowsOf('/etc/group').filter(([, , , members]) => members?.split(',').includes(name));
  const groups = [Number(gid), ...joined.map(([, , id]) => Number(id))];
  return { name, uid: Number(uid), gid: Number(gid), groups, home: home || '/', shell: shell || '/bin/sh' };
}

export function appendLine(path: string, line: string): void {
  appendFileSync(path, `${/[^\n]$/.test(textOf(path)) ? '\n' : ''}${line}\n`);
}

/**
 * Adds the account `user`, unless the image has it. If the image has given its id to another, this happens only once the
 * account is `needed`, and with the next free id.
 */
export function addUsualAccount(needed: boolean): void {
  if (!hasSeveralUsers() || lookUpAccount(USUAL_USER)) return;
  const taken = new Set([...rowsOf('/etc/passwd'), ...rowsOf('/etc/group')].map(([, , id]) => Number(id)));
  let id = USUAL_ID;
  while (taken.has(id)) id++;
  if (id !== USUAL_ID && !needed) return;

  const home = `/home/${USUAL_USER}`;
  const shell = existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';
  for (const folder of ['/etc/sudoers.d', home]) mkdirSync(folder, { recursive: true });
  chownSync(home, id, id);
  for (const entry of existsSync(SKELETON) ? readdirSync(SKELETON, { withFileTypes: true }) : []) {
    if (!entry.isFile()) continue;
    writeFileSync(join(home, entry.name), readFileSync(join(SKELETON, entry.name)));
    chownSync(join(home, entry.name), id, id);
  }
  writeFileSync('/etc/sudoers.d/rigyard', SUDOERS, { mode: 0o440 });
  if (existsSync('/etc/shadow')) appendLine('/etc/shadow', `${USUAL_USER}:*:::::::`);
  if (existsSync('/etc/gshadow')) appendLine('/etc/gshadow', `${USUAL_USER}:!::`);
  appendLine('/etc/group', `${USUAL_USER}:x:${id}:`);
  appendLine('/etc/passwd', `${USUAL_USER}:x:${id}:${id}::${home}:${shell}`);
}

/** The account that a command is to run as. Undefined for root, which is the agent's own. */
export function accountOf(user: string | undefined): Account | undefined {
  if (user === undefined || user === 'root' || user === '0') return undefined;
  if (process.argv[2] === 'native') throw new LinkError('ENATIVEUSER', '');
  if (!hasSeveralUsers()) throw new LinkError('EONEUSER', '');
  if (user === USUAL_USER) addUsualAccount(true);
  const account = lookUpAccount(user);
  if (!account) throw new LinkError('ENOUSER', user);
  return account;
}
