import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { addUsualAccount } from './accounts.js';
import { flushRoot } from './flush-root.js';
import { freezePrograms, thawPrograms } from './freezer.js';
import { abandonLastingStreams } from './lasting-streams.js';
import { restarted } from './restart.js';
import type { Services } from './service.js';
import { reseed, setClock, setHostname } from './syscalls.js';

/** In a jail the kernel is the host's: its clock and its randomness are not ours to set. */
export const ownKernel = process.argv[2] === 'vm';

/** A native rig's agent is a process of the host, whose files are not ours to change. */
export const onHost = process.argv[2] === 'native';
export const agentFolder = dirname(process.argv[1] ?? '');

/** What every command starts with. The image's own values arrive with each greeting, and a driver's are added. */
export const defaults: Record<'env' | 'briefed' | 'driven', Record<string, string>> & { workdir: string } = {
  env: {},
  briefed: {},
  driven: {},
  workdir: '/',
};

let named: { machine_id: string; hostname: string } | undefined;

let greeted = false;

const GREETING_MS = 5 * 60_000;
// A jail that is ended in the instant of its start can miss bubblewrap's death, and then nothing else would end it.
const forsaken = ownKernel || restarted ? undefined : setTimeout(() => process.exit(1), GREETING_MS);

function rename({ machine_id, hostname }: NonNullable<typeof named>): void {
  const before = named?.hostname;
  named = { machine_id, hostname };
  if (ownKernel) setHostname(hostname);
  try {
    writeFileSync('/etc/machine-id', `${machine_id}\n`);
    writeFileSync('/etc/hostname', `${hostname}\n`);
    // A fork keeps what its user has added.
    const hosts = before
      ? readFileSync('/etc/hosts', 'utf8').replaceAll(before, hostname)
      : `127.0.0.1 localhost\n::1 localhost\n127.0.1.1 ${hostname}\n`;
    writeFileSync('/etc/hosts', hosts);
    if (!before) addUsualAccount(false);
  } catch (error) {
    // Its user may have filled the disk or removed a file, and the machine is of use all the same.
    if (!before) throw error;
    console.error(error);
  }
}

export const identityServices: Services<'hello' | 'freeze' | 'clock'> = {
  /** Guests restored from one snapshot are identical until this has run. */
  hello(request) {
    clearTimeout(forsaken);
    if (request.resumed) abandonLastingStreams();
    if (ownKernel) {
      setClock(request.time_ms);
      const random = openSync('/dev/urandom', 'w');
      reseed(random, Buffer.from(request.entropy_base64, 'base64'));
      closeSync(random);
    }
    Object.assign(defaults, { env: { ...request.env, ...defaults.driven }, workdir: request.workdir });
    const lost_programs = restarted && !greeted;
    greeted = true;
    if (lost_programs) named = { machine_id: request.machine_id, hostname: request.hostname };
    // A server that adopts this machine greets it again, and must not undo what its user has changed.
    if (!onHost && named?.machine_id !== request.machine_id) rename(request);
    return { lost_programs, thawed_programs: thawPrograms() };
  },

  async freeze() {
    if (!ownKernel) return {};
    freezePrograms();
    await flushRoot();
    return {};
  },

  clock(request) {
    if (ownKernel) setClock(request.time_ms);
    thawPrograms();
    return {};
  },
};
