import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { PassThrough } from 'node:stream';
import { pino } from 'pino';
import { buildApp } from '../../src/api/app.js';
import { Handover } from '../../src/api/handover.js';
import { packageFile } from '../../src/adapters/host/package-files.js';
import { Rigyard } from '../../src/client/index.js';
import { findPlaces } from '../../src/home/places.js';
import { DEFAULT_PLUGINS } from '../../src/plugin-host/loading/built-ins.js';
import { entryOf } from '../../src/plugin-host/loading/listing.js';
import { loadSetup } from '../../src/plugin-host/loading/set-up.js';
import { definePlugin } from '../../src/plugin/plugin.js';
import { terminal } from '../../src/surfaces/terminal/terminal.js';
import { SURFACES } from './scope.js';
import { GB, standInCore } from './stand-in-core.js';

const nothing = async () => {};
const mapped = (table, change) => Object.fromEntries(Object.entries(table).map(([name, each]) => [name, change(each)]));

/** It shows that it is open, and then each input that reaches it. */
async function echoingView(_params, { signal }) {
  const output = new PassThrough({ objectMode: true, signal });
  output.write({ type: 'opened' });
  return { input: async () => void output.write({ type: 'echo' }), output };
}

/** The terminal's actions and every surface's views, with the real rights and inputs, on no guest. */
function hollowTerminal(toy) {
  const run = async (_input, { io }) => (io?.announce?.({ mode: 0o644 }), { summary: 'Done.', fields: {} });
  const views = Object.assign({}, ...SURFACES.map((surface) => surface.views));
  return {
    ...toy,
    definition: {
      name: terminal.name,
      tool: terminal.tool,
      actions: { ...mapped(terminal.actions, (action) => ({ ...action, run })), hang: toy.definition.actions.hang },
      views: mapped(views, (view) => ({ ...view, inputSize: () => 1, open: echoingView })),
    },
    images: new Map([[null, { custom: { source: 'registry' } }]]),
  };
}

const image = (name, source) => ({ name, source, digest: `sha256:${'0'.repeat(64)}`, system: null, bytes: 1 });
const IMAGE_STORE = {
  stop: nothing,
  checkLogin: nothing,
  remove: nothing,
  fit: async (recipe) => recipe,
  built: async () => [],
  pull: async ({ repository, tag }) => image(`${repository}:${tag}`, 'registry'),
  receiveDisk: async () => image('desktop', 'disk'),
  prune: async () => ({ removed: [], freed_bytes: 0 }),
};

const route = (method, path, role) => ({ method, path, role, summary: 'Does nothing', handle: nothing });
const PROBE = definePlugin({
  name: 'probe',
  description: 'A route for each role, and a slash command',
  provide: () => ({
    routes: [
      route('GET', '/usual'),
      route('POST', '/usual'),
      route('GET', '/admin', 'admin'),
      route('GET', '/owner', 'owner'),
    ],
    slash: { probe: { description: 'Does nothing', run: () => '' } },
  }),
});

const wire = (core) => ({
  ...core,
  surfaces: new Map([['terminal', hollowTerminal(core.surfaces.get('toy'))]]),
  devices: new Map([['ios', { name: 'ios', installBridge: nothing, list: async () => [] }]]),
  networks: {
    ...core.networks,
    devCertificate: async () => '',
    open: () => ({ ...core.networks.open(), ports: () => [], forward: nothing, release: nothing }),
  },
});

/** The real routes and plugins on loopback, over the stand-in core. `routes` has each as `METHOD /path`. `adapt` changes the core's parts. */
export async function standInServer(home: string, adapt = (core) => core) {
  const entries = [...DEFAULT_PLUGINS, 'probe'].map((use) => entryOf(use));
  const set = await loadSetup({ ...findPlaces(), home }, { given: new Map([['probe', PROBE]]) }, entries);
  const core = await standInCore({
    wire: (parts) => adapt(wire(parts)),
    imageStore: IMAGE_STORE,
    budgetBytes: 10_000 * GB,
    snapshotBudgetBytes: 10_000 * GB,
    recording: { enabled: true },
    rescueFiles: { rigs: async () => [], read: async () => [Buffer.from('work')], remove: nothing },
    parts: {
      host: { offers: async () => [], describe: async () => ({ version: '0', warnings: [] }) },
      plugins: { set, host: { version: '0', folders: { sweep: nothing, bytes: async () => 0 } } },
    },
  });

  const routes: string[] = [];
  const noteRoutes = ({ fastify }) =>
    fastify.addHook('onRoute', ({ method, url }) => routes.push(...[method].flat().map((each) => `${each} ${url}`)));
  subscribe('fastify.initialization', noteRoutes);
  const app = await buildApp(core, {
    allowed: { hosts: [], origins: [] },
    consoleFolder: packageFile('dist/console'),
    version: '0',
    handover: new Handover(),
    opened: Promise.resolve(),
    peers: { isPeer: () => false },
    log: pino({ level: 'error' }, { write: (line) => core.faults.push(line) }),
    meters: { contentType: 'text/plain', answered: () => {}, scrape: async () => '' },
    yard: (token) => new Rigyard({ url, token }),
    reload: async () => [],
  }).finally(() => unsubscribe('fastify.initialization', noteRoutes));
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  const token = await core.access.ownerToken(Buffer.alloc(32));
  return {
    core,
    routes,
    url,
    token,
    yard: new Rigyard({ url, token }),
    stop: () => core.stop().then(() => app.close()),
  };
}
