import { existsSync } from 'node:fs';
import { chmod, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import * as Effect from 'effect/Effect';
import { packageFile } from '../host/package-files.js';
import { LINK_SOCKET } from '../machines/handshake.js';
import type { Keeper } from '../machines/keeper.js';
import { step, type Task, waitFor } from '../machines/task.js';
import type { Shape } from '../qemu/command-line.js';
import { call, tryCall } from './calls.js';
import type { Daemon } from './daemon-uri.js';
import { layOutFiles, removeFiles } from './domain-files.js';
import { domainName, endDomain, qemuOf } from './domain-process.js';
import { type DomainPlan, domainXml } from './domain-xml.js';

const HOLDER_SOCKET = 'holder';
const CONSOLE_SOCKET = 'console';
/** libvirt uses these variables to find a session's daemon, or to start one. A keeper passes on none by itself. */
const SESSION_VARIABLES = /^(HOME$|XDG_\w+_(HOME|DIR)$|LIBVIRT_)/;

/** A domain stays with the daemon that made it, whatever the settings say later. */
const uriFile = (keeper: Keeper): string => join(keeper.folder, 'uri');

function labellersOf({ system }: Daemon): DomainPlan['labellers'] {
  return [...(system ? ['dac' as const] : []), ...(existsSync('/sys/fs/selinux/enforce') ? ['selinux' as const] : [])];
}

interface DomainLaunch {
  keeper: Keeper;
  daemon: Daemon;
  shape: Shape;
  deadline: number;
}

/** Writes all that the domain needs, and gives the command of the process that holds it. */
async function defineDomain({ keeper, daemon, shape }: DomainLaunch): Promise<{ folder: string; command: string[] }> {
  await writeFile(uriFile(keeper), daemon.uri);
  const name = domainName(keeper.id);
  const files = await layOutFiles(keeper, shape.parts, daemon.system);
  const sockets = { link: join(keeper.socketFolder, LINK_SOCKET), console: join(keeper.socketFolder, CONSOLE_SOCKET) };
  const user = { uid: process.geteuid?.() ?? 0, gid: process.getegid?.() ?? 0 };
  const xmlFile = join(keeper.folder, 'domain.xml');
  await writeFile(xmlFile, domainXml({ name, shape, files, sockets, user, labellers: labellersOf(daemon) }));

  const variables = Object.entries(process.env).filter(([key]) => SESSION_VARIABLES.test(key));
  const command = [
    'env',
    ...variables.map((pair) => pair.join('=')),
    process.execPath,
    packageFile('dist/adapters/libvirt/holder-program.js'),
    daemon.uri,
    name,
    xmlFile,
    sockets.console,
  ];
  return { folder: files.folder, command };
}

/** The keeper's own process creates the domain, so there is never one that no deadline would end. */
export function launchDomain(launch: DomainLaunch): Task {
  const { keeper, deadline } = launch;
  return Effect.gen(function* () {
    const { folder, command } = yield* step(() => defineDomain(launch));
    // Other users can enter the folder only while QEMU opens its files.
    yield* Effect.acquireRelease(
      step(() => chmod(folder, 0o711)),
      () => Effect.promise(() => chmod(folder, 0o700)),
    );
    yield* keeper.launch(command, deadline, [HOLDER_SOCKET]);
    const fault = yield* waitFor(() => keeper.connect(HOLDER_SOCKET).then(text));
    if (fault) yield* Effect.fail(new Error(`libvirt refused the domain: ${fault}`));
  }).pipe(Effect.scoped);
}

export async function tellDomain(keeper: Keeper, verb: 'suspend' | 'resume' | 'destroy'): Promise<void> {
  await call(verb, await readFile(uriFile(keeper), 'utf8'), domainName(keeper.id));
}

/** The bindings do not say why a domain is paused. Unless this server has paused it, it waits for room on the host's disk. */
export async function isPaused(keeper: Keeper): Promise<boolean> {
  const fault = await tryCall('running', await readFile(uriFile(keeper), 'utf8'), domainName(keeper.id));
  return fault?.in === 'domain';
}

/** Does not rely on the keeper, which may have been killed. */
export async function removeDomain(keeper: Keeper): Promise<void> {
  const name = domainName(keeper.id);
  // Without its files, a domain that the daemon has yet to create cannot start.
  if (qemuOf(name).length === 0) await removeFiles(keeper);
  if (existsSync(uriFile(keeper))) await endDomain(name, () => tellDomain(keeper, 'destroy'));
  await removeFiles(keeper);
}
