// Gives the rig's variables to what the agent does not start itself: `su -`, login shells, cron, and shells that are open.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { USUAL_USER } from '../src/protocol/guest-services.js';
import { shellWord } from '../src/protocol/shell-word.js';
import { appendLine, lookUpAccount, textOf } from './accounts.js';
import { defaults } from './identity.js';
import { hasStartedProcesses } from './processes.js';
import { session, sharedEnv } from './session.js';

const PROFILE = '/etc/profile.d/rigyard.sh';
/** `shell-hook.sh` has an open shell read this at a signal. */
const CHANGES = '/var/lib/rigyard/changed-env.sh';
const HOOK = '[ ! -r /.rigyard/agent/shell-hook.sh ] || . /.rigyard/agent/shell-hook.sh';
const FOR_PAM = '/etc/environment';
const OWN_BLOCK = /^# Rigyard begins\n[^]*?^# Rigyard ends\n/m;
/** A login has its own. */
const OF_ACCOUNT = ['HOME', 'USER', 'LOGNAME', 'SHELL', 'PATH'];

let published: Map<string, string> | undefined;
let profile = '';
/** The variables that have changed since a shell could first be open. */
const changed = new Set<string>();

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** `/etc/profile` has just replaced the PATH. Any other variable that is set is the caller's choice. */
function profileOf(variables: Map<string, string>): string {
  const ownFolder = `${defaults.env.HOME}/.local/bin`;
  const path = (session.env.PATH ?? defaults.env.PATH)
    ?.split(':')
    .map((folder) => (folder === ownFolder ? '"$HOME"/.local/bin' : shellWord(folder)));
  const lines = [...variables].map(([name, value]) => `[ -n "\${${name}+set}" ] || export ${name}=${shellWord(value)}`);
  return [...lines, ...(path ? [`export PATH=${path.join(':')}`] : []), HOOK, ''].join('\n');
}

/** PAM has no way to quote these characters. */
function writeForPam(variables: Map<string, string>): void {
  const lines = [...variables].flatMap(([name, value]) => (/["'#\\\n]/.test(value) ? [] : [`${name}="${value}"\n`]));
  const others = textOf(FOR_PAM).replace(OWN_BLOCK, '');
  write(FOR_PAM, `# Rigyard begins\n${lines.join('')}# Rigyard ends\n${others}`);
}

/** A shell without the hook ignores this signal. */
function tellShells(): void {
  for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
    try {
      if (readFileSync(`/proc/${pid}/comm`, 'latin1') === 'bash\n') process.kill(Number(pid), 'SIGURG');
    } catch {
      // It ended meanwhile.
    }
  }
}

/** For the shells that are no login shells. */
function hookShells(): void {
  for (const home of ['/root', lookUpAccount(USUAL_USER)?.home]) {
    const path = `${home}/.bashrc`;
    if (existsSync(path) && !textOf(path).includes(HOOK)) appendLine(path, HOOK);
  }
}

export function publishEnv(): void {
  const isShared = ([name]: [string, string]): boolean => /^[A-Za-z_]\w*$/.test(name) && !OF_ACCOUNT.includes(name);
  const variables = new Map(Object.entries(sharedEnv()).filter(isShared));
  const text = profileOf(variables);
  if (text === profile) return;
  write(PROFILE, text);
  writeForPam(variables);
  if (!published) hookShells();
  if (hasStartedProcesses()) {
    for (const name of [...variables.keys(), ...(published?.keys() ?? [])])
      if (published && variables.get(name) !== published.get(name)) changed.add(name);
    const lines = [...changed].map((name) => {
      const value = variables.get(name);
      return value === undefined ? `unset ${name}\n` : `export ${name}=${shellWord(value)}\n`;
    });
    write(CHANGES, lines.join(''));
    tellShells();
  }
  published = variables;
  profile = text;
}
