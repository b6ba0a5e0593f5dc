// `rigyard/plugin/testing`.
import { realpathSync } from 'node:fs';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { type OpenRequest, type Rig, Rigyard } from '../entry/sdk.js';
import { findPlaces, inHome } from '../home/places.js';
import { readServerFile } from '../home/server-file.js';
import { entryOf } from '../plugin-host/loading/listing.js';
import { loadSetup, refusalOf } from '../plugin-host/loading/set-up.js';
import type { Replacements } from '../plugin-host/plugins.js';
import type { Plugin } from '../plugin/plugin.js';
import { removeTree } from '../plugin/remove-tree.js';
import { invalid } from '../protocol/errors.js';
import { Listener } from './listener.js';
import { serverLogger } from './server-logger.js';
import { startServer } from './server.js';

export interface TestOptions {
  /** They load after the terminal. A text names a plugin as `plugins.toml` would. */
  plugins: readonly (string | { name: string })[];
  /** The tables of `settings.toml`. */
  settings?: Record<string, Record<string, unknown>>;
  /** By plugin, and then by name. */
  secrets?: Record<string, Record<string, string>>;
  /** Stand-ins for any methods of any services. */
  services?: Replacements;
}

export interface TestServer extends AsyncDisposable {
  /** The SDK, as the owner. */
  yard: Rigyard;
  /** A ready rig. Unless the request names a backend, it is a shell on this host, which is not enclosed and needs no image. */
  open(request?: Partial<OpenRequest>): Promise<Rig>;
}

async function openRig(yard: Rigyard, request: Partial<OpenRequest> = {}): Promise<Rig> {
  let info = await yard.start({ surface: 'terminal', backend: 'native', ...request });
  const rig = yard.rig(info.id);
  for (; info.state === 'booting'; info = await rig.changed(info.version))
    for (const ask of info.asks) if (ask.topic === 'native') await rig.answer(ask.id, 'yes');
  await rig.ready();
  return rig;
}

/** A real server in this process, on loopback, with a home that goes when it is disposed of. */
export async function testServer({ plugins, settings = {}, secrets = {}, services }: TestOptions): Promise<TestServer> {
  const places = { ...findPlaces(), home: realpathSync(await mkdtemp(join(tmpdir(), 'rigyard-test-'))) };
  const listener = new Listener();
  const tidy = async (): Promise<void> => {
    listener[Symbol.dispose]();
    await removeTree(places.home);
  };
  try {
    const tables = {
      pool: { size: 0 },
      ...settings,
      rigs: { allowed_backends: ['qemu', 'jail', 'native'], ...settings.rigs },
    };
    await writeFile(inHome(places, 'settings'), stringify(tables));
    const given = new Map(plugins.flatMap((each) => (typeof each === 'string' ? [] : [[each.name, each] as const])));
    const entries = [
      entryOf('rigyard/terminal'),
      ...plugins.map((each) => entryOf(typeof each === 'string' ? each : each.name, true)),
    ];
    const secretsOf = async ({ name }: Plugin): Promise<Map<string, string>> =>
      new Map(Object.entries(secrets[name] ?? {}));
    const setup = await loadSetup(places, { given, secrets: secretsOf }, entries);
    if (setup.findings.length > 0) throw refusalOf(setup.findings);

    const host = '127.0.0.1';
    const { url } = await listener.listen({ host, port: 0 });
    const server = await startServer({
      places,
      setup,
      services,
      onDemand: false,
      ...serverLogger(),
      listener: { host, url, pid: process.pid },
      replace: () => Promise.reject(invalid("A test's server cannot be reloaded.")),
    });
    listener.passTo((socket) => server.accept(socket));
    await server.open(true).catch((error: unknown) => server.stop().then(() => Promise.reject(error)));
    const yard = new Rigyard(readServerFile(places));
    return {
      yard,
      open: (request) => openRig(yard, request),
      [Symbol.asyncDispose]: () => server.stop().finally(tidy),
    };
  } catch (error) {
    await tidy();
    throw error;
  }
}
