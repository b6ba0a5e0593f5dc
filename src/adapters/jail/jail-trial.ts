import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runProgram } from '../../plugin/programs.js';
import { tempFolder } from '../host/files.js';
import { programPath } from '../host/find-program.js';
import { SYSTEM_PATHS } from '../jailers/jailer.js';
import { type JailMaker, jailCommand } from './jail-command.js';
import { NOOP_CHOWN_PROGRAM } from './noop-chown.js';

const FOLDERS = ['lower/.rigyard/rt', 'lower/.rigyard/agent', 'lower/proc', 'lower/dev', 'tools', 'agent'];
/** Stands in for the keeper, which passes the link and the filter. */
const WITH_DESCRIPTORS = 'exec "$@" 3</dev/null 4<filter';
/** All but the first write need a capability, which a security module can deny after the jail has been built. */
const USE_CAPABILITY = 'umask 777 && : >/trial && : >/trial && chown 65534:65534 /trial';

/** Runs the command that starts a rig, with an empty image and the host's shell for its guest. Rejects if that fails. */
export async function tryJail(maker: JailMaker): Promise<void> {
  await using folder = await tempFolder(join(tmpdir(), 'rigyard-trial-'));
  for (const name of FOLDERS) await mkdir(join(folder.path, name), { recursive: true });
  await writeFile(join(folder.path, 'filter'), NOOP_CHOWN_PROGRAM);
  const shell = { argv: ['/bin/sh', '-c', USE_CAPABILITY], readOnly: SYSTEM_PATHS.filter(existsSync) };
  const args = ['-c', WITH_DESCRIPTORS, 'sh', ...jailCommand(maker, 'trial', shell)];
  await runProgram('sh', args, { cwd: folder.path, env: { PATH: programPath() } });
}
