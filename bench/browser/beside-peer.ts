import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname, join } from 'node:path';
import type { Client } from '@modelcontextprotocol/client';
import { packageFile } from '../../src/adapters/host/package-files.js';
import { type Figure, median, ratio } from '../figures.js';
import { makeHome, serve } from '../home.js';
import { connect, type Dialect, Driver, PEER, RIGYARD, SEARCHING_PEER } from './drivers.js';
import { TASKS } from './tasks.js';

const MODULES = join(import.meta.dirname, 'node_modules');
const PYTHON_DOC = '/usr/share/doc/python3/html';
const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.svg': 'image/svg+xml',
};

async function servePages(): Promise<Server> {
  const server = createServer(({ url = '' }, reply) => {
    const path = new URL(url, 'http://pages').pathname.replace(/\/$/, '/index.html');
    const file = path.startsWith('/python/') ? join(PYTHON_DOC, path.slice('/python'.length)) : join(MODULES, path);
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return void reply.writeHead(404).end();
    createReadStream(file).pipe(
      reply.writeHead(200, { 'content-type': TYPES[extname(file)] ?? 'application/octet-stream' }),
    );
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return server;
}

/** Starts the Chromium of a jail's image on the host, able to reach nothing but localhost. */
function writeLauncher(path: string, cache: string, image: string): void {
  const tree = readdirSync(cache).find((name) => name.startsWith(`tree-${image}-`)) ?? '';
  const jail = `bwrap --ro-bind '${join(cache, tree, 'files')}' / --dev /dev --proc /proc --bind /tmp /tmp --setenv HOME /tmp`;
  const closed = "'--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost'";
  writeFileSync(path, `#!/bin/sh\nexec ${jail} /usr/lib/chromium/chromium ${closed} "$@"\n`, { mode: 0o755 });
}

async function runTasks(client: Client, dialect: Dialect, site: string): Promise<Driver> {
  // The browser's start is no part of the first action.
  await new Driver(client, dialect).open(`${site}/python/about.html`);
  const driver = new Driver(client, dialect);
  for (const [name, task] of Object.entries(TASKS)) {
    const before = driver.chars;
    await task(driver, site);
    console.error(`${String(driver.chars - before).padStart(8)} ${name}`);
  }
  return driver;
}

export async function peerFigures(): Promise<Figure[]> {
  if (!existsSync(PYTHON_DOC)) throw new Error("Install Debian's python3-doc.");
  execFileSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], {
    cwd: import.meta.dirname,
    stdio: ['ignore', 2, 2],
  });
  const { port } = (await servePages()).address() as AddressInfo;
  const site = `http://localhost:${port}`;
  using places = makeHome('[rigs]\nbackend = "jail"\n');
  await using server = await serve(places);
  const { image } = await (await server.yard.open({ surface: 'browser' }, { onStage: console.error })).close();
  const launcher = join(places.home, 'chromium');
  writeLauncher(launcher, places.cache, image ?? '');

  const schemas = async (client: Client): Promise<number> => JSON.stringify((await client.listTools()).tools).length;
  const run = async (args: string[], dialect: Dialect): Promise<Driver & { schemaChars: number }> => {
    const env = { ...process.env, RIGYARD_HOME: places.home };
    await using client = await connect({ command: process.execPath, args, env, cwd: places.home });
    return Object.assign(await runTasks(client, dialect, site), { schemaChars: await schemas(client) });
  };
  const peerArguments = [
    join(MODULES, '@playwright/mcp/cli.js'),
    '--headless',
    '--isolated',
    '--no-sandbox',
    '--viewport-size=1280x800',
    '--executable-path',
    launcher,
  ];
  const own = await run(
    [packageFile('dist/cli/main.js'), 'mcp', '--no-worktree', '--host-port', String(port)],
    RIGYARD,
  );
  const peer = await run(peerArguments, PEER);
  const searching = await run(peerArguments, SEARCHING_PEER);
  return [
    ratio("characters read, over Playwright MCP's", [own.chars, peer.chars], 'characters', { most: 0.2 }),
    ratio(
      'the same, if Playwright MCP only searches and reads no snapshot',
      [own.chars, searching.chars],
      'characters',
    ),
    ratio("schemas of all tools, over Playwright MCP's", [own.schemaChars, peer.schemaChars], 'characters', {
      most: 1,
    }),
    ratio("median action, over Playwright MCP's (jail)", [median(own.actionMs), median(peer.actionMs)], 'ms', {
      most: 1,
    }),
  ];
}
