import { once } from 'node:events';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { OWNER } from '../../src/actors/access/owner.js';
import { Tape } from '../../src/actors/recording/tape.js';
import { surplusOf } from '../../src/actors/rescues/stored-rescues.js';
import { receiveDisk } from '../../src/adapters/custom-images/disks.js';
import { mergeLayers } from '../../src/adapters/custom-images/layers.js';
import { readReport } from '../../src/adapters/gate/read-report.js';
import { BuildCache } from '../../src/adapters/images/build-cache.js';
import { Inlet } from '../../src/adapters/ports/inlet.js';
import { parseAction } from '../../src/plugin/action-input.js';
import { pullRequest } from '../../src/protocol/images.js';
import { LIMITS } from '../../src/protocol/limits.js';
import { modelText } from '../../src/protocol/model-text.js';
import { copyFromWorktree } from '../../src/surfaces/shared/phone/app-copy.js';
import { FolderScan } from '../../src/surfaces/shared/project/folder-scan.js';
import { boundedBy, MAX_LIST_BYTES } from '../../src/surfaces/shared/project/work-archive.js';
import { terminal } from '../../src/surfaces/terminal/terminal.js';
import { scratch } from '../support/folders.js';
import { ON_JAIL, sharedServer } from '../support/home.js';
import { layer } from '../support/image-registry.js';
import { AGENT, FakeClock, settle, standInCore } from '../support/stand-in-core.js';

const home = sharedServer(ON_JAIL, { NODE_OPTIONS: '--max-old-space-size=256' });
const { signal } = new AbortController();
const text = (length) => 'a'.repeat(length);
const many = (length, each) => Array.from({ length }, (_, index) => each(index));
const rig = () => home.yard.open({ surface: 'terminal', conversation: 'limits' });

/** Rejects with the server's problem. `~` is the rig's path. */
async function http(method, path, body?) {
  const reply = await home.http(method, path.replace('~', `/v1/rigs/${(await rig()).id}`), { body });
  if (reply.status >= 400) throw reply.body;
  return reply.body;
}
const act = (body) => http('POST', '~/actions', body);
const padded = (value, bytes) => JSON.stringify(value).padEnd(bytes);
const checked = (request) => ({ surface: 'terminal', request: { action: 'exec', command: 'true' }, ...request });

async function frame(bytes) {
  const headers = { authorization: `Bearer ${home.token}` };
  const socket = new WebSocket(`${home.url}/v1/rigs/${(await rig()).id}/actions`, { headers });
  await once(socket, 'open');
  socket.send(padded({ action: 'exec', command: 'true' }, bytes));
  const [code] = await once(socket, 'close');
  if (code !== 1000) throw { code };
}

/** Makes that many in turn, in one rig of the stand-in core. */
const inCore =
  (make, options = {}) =>
  async (count) => {
    const core = await standInCore(options);
    const id = await core.open();
    for (let index = 0; index < count; index++) await make(core, id, index);
  };
const imageStore = {
  pull: async ({ repository }) => ({
    name: `${repository}:latest`,
    source: 'registry',
    digest: '',
    system: null,
    bytes: 0,
  }),
};

/** A folder of that many files, or of one file of that size. */
const ofFiles = (count) => scratch(Object.fromEntries(many(count, (index) => [`app/${index}`, ''])));
function ofBytes(bytes) {
  const folder = ofFiles(1);
  truncateSync(join(folder, 'app/0'), bytes);
  return folder;
}
const survey = (folder) =>
  new FolderScan({ scratch: scratch(), needsHistory: () => false, privateFolders: [], include: [], signal }).addTree(
    join(folder, 'app'),
  );
const copyApp = (folder, path) =>
  copyFromWorktree(folder, path, join(scratch(), 'copy'), path === 'app', { rig: { privateFolders: [] }, signal });
const unpack = async (entries) => mergeLayers([join(scratch({ tar: await layer(entries) }), 'tar')]);
const cutTo = (given, kept) => kept < given && Promise.reject({ code: 'cut' });

/**
 * For each limit: the code of the refusal just past it, and an attempt at a given size, which works at the limit. With
 * `lowered`, the limit is set to that for the test. With `beyond`, the attempt at the limit fails later, for that reason.
 */
const ROWS = {
  bodyBytes: ['too_large', (bytes) => http('PUT', '~/egress', padded({ allow: [] }, bytes))],
  actionBodyBytes: ['too_large', (bytes) => act(padded({ action: 'exec', command: 'true' }, bytes))],
  jsonValues: [
    'too_large',
    (count) =>
      http(
        'PUT',
        '/v1/egress',
        many(count - 1, () => 0),
      ),
    { beyond: 'invalid' },
  ],
  jsonDepth: [
    'too_large',
    (depth) => http('PUT', '/v1/egress', '['.repeat(depth) + ']'.repeat(depth)),
    { beyond: 'invalid' },
  ],
  textFieldBytes: ['invalid', (bytes) => act({ action: 'write_file', path: '/tmp/a', content: '\x01'.repeat(bytes) })],
  commandBytes: ['invalid', (bytes) => act({ action: 'exec', command: 'true'.padEnd(bytes) })],
  argumentsBytes: [
    'invalid',
    (bytes) => act({ action: 'exec', argv: ['true', ...many(5, () => text(100_000)), text(bytes - 500_026)] }),
  ],
  openEnvBytes: [
    'invalid',
    (bytes) => http('POST', '/v1/rigs', { surface: 'terminal', from_checkpoint: 'none', env: { A: text(bytes - 8) } }),
    { beyond: 'not_found' },
  ],
  labelsBytes: [
    'invalid',
    (bytes) =>
      http('POST', '/v1/rigs', { surface: 'terminal', from_checkpoint: 'none', labels: { A: text(bytes - 8) } }),
    { beyond: 'not_found' },
  ],
  waitMs: [
    'invalid',
    (wait_ms) => http('POST', '/v1/plugins/mcp/check', checked({ request: { action: 'job_read', job: 1, wait_ms } })),
  ],
  socketFrameBytes: [1009, frame],
  pastedBytes: ['invalid', async (bytes) => parseAction(terminal, { action: 'pty_paste', text: text(bytes) }, true)],
  pageEvents: ['invalid', (limit) => http('GET', `~/events?limit=${limit}`)],
  egressRules: ['invalid', (count) => http('PUT', '~/egress', { allow: many(count, (index) => `h${index}.test`) })],
  secretChars: ['invalid', (chars) => http('PUT', '/v1/secrets/KEY', { value: text(chars), hosts: ['a.test'] })],
  askChars: ['invalid', (chars) => http('POST', '~/asks', { question: text(chars) })],
  askChoices: ['invalid', (count) => http('POST', '~/asks', { question: 'Which?', choices: many(count, String) })],
  pickerChoices: [
    'invalid',
    (count) => http('POST', '~/asks/none/answer', { answer: many(count, String) }),
    { beyond: 'not_found' },
  ],
  forks: ['invalid', (count) => http('POST', '/v1/rigs/none/fork', { count }), { beyond: 'not_found' }],
  keptForwards: [
    'busy',
    async (count) => {
      for (let index = 0; index < count; index++) await http('PUT', `~/ports/${41_000 + index}`);
    },
  ],

  runningActions: [
    'busy',
    inCore(
      (core, id) => new Promise((onStarted, failed) => void core.act(id, 'hang', AGENT, { onStarted }).catch(failed)),
    ),
  ],
  openViews: ['busy', inCore((core, id) => core.watch(id, AGENT))],
  checkpoints: ['too_large', inCore((core, id) => core.forks.checkpoint(OWNER, id, null, {}))],
  pendingAsks: ['busy', inCore((core, id, index) => core.asks.open(AGENT, id, { question: `${index}?` }))],
  secrets: [
    'too_large',
    inCore((core, _id, index) => core.secrets.set(OWNER, 'default', `K${index}`, { hosts: [], value: 'a' })),
  ],
  images: [
    'too_large',
    inCore(
      (core, _id, index) =>
        core.images.pull(OWNER, 'default', pullRequest.parse({ image: `a.test/${index}` })).then(settle),
      { imageStore },
    ),
  ],
  inboundConnections: [
    undefined,
    async (count) => {
      const stream = {
        closed: new AbortController().signal,
        readMessage: async () => {},
        async *[Symbol.asyncIterator]() {},
      };
      const inlet = new Inlet({
        count: () => {},
        wake: async () => ({ open: () => ({ ...stream, closed: new AbortController().signal }) }),
      });
      await Promise.all(many(count, () => inlet.connect(80)));
    },
  ],
  modelTextChars: [
    'cut',
    async (chars) => cutTo(chars, modelText([], [{ label: 'out', text: text(chars) }]).length),
    { within: 1000 },
  ],
  reportBytes: [
    'cut',
    async (bytes) => cutTo(1, (await readReport('prompt', [Buffer.from(padded({ prompt: 'a' }, bytes))])).text.length),
  ],
  stretchBytes: [
    'cut',
    async (bytes) => {
      const tape = Object.assign(new Tape(new FakeClock(), () => {}), { running: true });
      tape.print('track', text(bytes));
      return cutTo(bytes, tape.cut().entries[0].text.length);
    },
    { within: 100 },
  ],

  worktreeBytes: ['too_large', (bytes) => survey(ofBytes(bytes))],
  worktreeFiles: ['too_large', (count) => survey(ofFiles(count)), { lowered: 20 }],
  appBytes: ['too_large', (bytes) => copyApp(ofBytes(bytes), 'app/0'), { lowered: 1000 }],
  appFiles: ['too_large', (count) => copyApp(ofFiles(count - 1), 'app'), { lowered: 20 }],
  imageBytes: ['too_large', (bytes) => unpack({ a: text(bytes) }), { lowered: 1000 }],
  imageFiles: ['too_large', (count) => unpack(many(count, (index) => [`${index}`, ''])), { lowered: 20 }],
  importedBytes: [
    'too_large',
    (bytes) => receiveDisk(new BuildCache(scratch()), [Buffer.alloc(bytes)], () => {}),
    { lowered: 1000, beyond: 'invalid' },
  ],
  carriedBytes: ['too_large', async (bytes) => boundedBy(LIMITS.carriedBytes)({ length: bytes + MAX_LIST_BYTES })],
  rescues: [
    'oldest removed',
    async (count) => {
      const own = Array.from({ length: count }, () => ({ bytes: 1, carried: false }));
      if (surplusOf(own, Infinity)[0] === own[0]) throw { code: 'oldest removed' };
    },
  ],
};

/** These are tried by `network/ports.test.ts` and `agents/agent.test.ts`. The last refuses nothing: it is how much of an error's text is kept. */
const ELSEWHERE = ['automaticForwards', 'reportChars', 'reportsPerMinute', 'consoleTailBytes'];

test('every limit has a row', () => {
  expect(new Set([...Object.keys(ROWS), ...ELSEWHERE])).toEqual(new Set(Object.keys(LIMITS)));
});

describe('with the heap of the server capped', () => {
  test.each(Object.keys(ROWS))('%s holds at its limit, and just past it', async (name) => {
    const [refusal, attempt, { lowered, beyond = 'done', within = 0 } = {}] = ROWS[name];
    const stated = LIMITS[name];
    onTestFinished(() => void (LIMITS[name] = stated));
    const limit = (LIMITS[name] = lowered ?? stated);
    const outcome = (size) =>
      attempt(size).then(
        () => ({ code: 'done' }),
        (error) => ({ code: error.code, why: error.detail ?? error.message }),
      );
    expect(await outcome(limit - within)).toMatchObject({ code: beyond });
    expect(await outcome(limit + 1)).toMatchObject({ code: refusal });
  });

  test('millions of wrong values in a body, or in a field that holds JSON, are refused', async () => {
    const argv = `[${'{},'.repeat(5_000_000)}{}]`;
    await expect(act(`{"action": "exec", "argv": ${argv}}`)).rejects.toMatchObject({ code: 'too_large' });
    await expect(act({ action: 'exec', argv })).rejects.toMatchObject({ code: 'invalid' });
  });
});
