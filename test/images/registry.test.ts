import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { makeFolder, scratch } from '../support/folders.js';
import { collect, ON_JAIL, sharedServer } from '../support/home.js';
import { ARCH, LOGIN, layer, link, program, sharedRegistry } from '../support/image-registry.js';
import { busybox, lendKit } from '../support/image-stock.js';
import { overStdio } from '../support/mcp.js';
import { httpServer } from '../support/outside.js';
import { EVERYTHING } from '../support/scope.js';

const cache = makeFolder();
let base;
beforeAll(async () => {
  await lendKit(cache);
  const applets = ['sh', 'cat', 'ls', 'env'].map((name) => [`bin/${name}`, link('/bin/busybox')]);
  const release = 'ID=alpine\nPRETTY_NAME="Alpine Linux v3.99"\n';
  base = await layer([['bin/busybox', program(await busybox())], ['etc/os-release', release], ...applets]);
});
afterAll(() => removeTree(cache));
const home = sharedServer(`${ON_JAIL}[terminal]\nmemory = "256MB"\n`, { RIGYARD_CACHE: cache });
const registry = sharedRegistry();
const closed = sharedRegistry({ closed: true });

const push = async (reference, files = {}, config = {}, to = registry) =>
  to.push(reference, [base, await layer(files)], config);
const admin = async (workspace) =>
  (await home.principal({ name: 'root', kind: 'person', role: 'admin', workspace })).yard;
const says = async (rig, command) => (await rig.exec(command)).stdout;
const kept = ({ digest }) => readdirSync(cache).filter((name) => name.includes(digest.slice(7, 27)));

test.each(['jail', ...(EVERYTHING ? ['qemu'] : [])])(
  'on %s, an image with only a shell runs as it is, with its ENV and WORKDIR',
  async (backend) => {
    const files = {
      'app/note': 'here',
      'opt/bin/greet': program('#!/bin/sh\necho "$GREETING"'),
      'root/.npmrc': 'ours\n',
    };
    const config = { Env: ['PATH=/opt/bin:/bin', 'GREETING=a=b ü'], WorkingDir: '/app' };
    const { name, digest } = await push('plain', files, config);
    await home.yard.images().pull(name);
    const rig = await home.rig({ image: name, backend });
    expect(await says(rig, 'greet; pwd; cat note /root/.npmrc')).toBe('a=b ü\n/app\nhereours\n');
    await rig.act({ action: 'pty_keys', text: 'echo "<$(greet) in $PWD>"\n' });
    expect((await rig.act({ action: 'pty_screen', wait_for: '<a=b' })).text).toContain('<a=b ü in /app>');
    expect(await rig.info()).toMatchObject({
      image: `${name}@${digest}`,
      notes: [expect.stringMatching(/Alpine Linux v3.99.*in \/app.*lacks bash, git.*run in sh/)],
    });
  },
);

test("new rigs get the workspace's image, and running ones keep theirs through a pull, a removal and a prune", async () => {
  const yard = await admin('moves');
  const first = await push('moves:1', { version: 'one' });
  const stages = [];
  expect(
    await yard.images().pull(first.name, { for: 'Terminal ', onStage: (stage) => stages.push(stage) }),
  ).toMatchObject({
    digest: first.digest,
    used_for: ['terminal'],
  });
  expect(stages).not.toEqual([]);
  const old = await home.rig({}, yard);

  const second = await push('moves:1', { version: 'two' });
  const pinned = await home.rig({}, yard);
  expect(await says(pinned, 'cat /version')).toBe('one');
  await yard.images().pull(second.name);
  const fresh = await home.rig({}, yard);
  expect(await says(fresh, 'cat /version')).toBe('two');
  await expect(home.yard.start({ surface: 'terminal', image: first.name })).rejects.toThrow(/no such image/);

  await fresh.close();
  await yard.images().remove(second.digest);
  await home.yard.images().prune();
  expect([kept(second), (await yard.images().list()).images]).toEqual([[], []]);
  expect(await says(old, 'cat /version')).toBe('one');
  await Promise.all([old.close(), pinned.close()]);
  expect((await home.yard.images().prune()).freed_bytes).toBeGreaterThan(0);
  expect(kept(first)).toEqual([]);

  const log = (await collect(yard.audit())).filter(({ type }) => type.startsWith('Image'));
  expect(log.map(({ type, by, data }) => [type, by.name, data.digest])).toEqual([
    ['ImageAdded', 'root', first.digest],
    ['ImageChosen', 'root', undefined],
    ['ImageAdded', 'root', second.digest],
    ['ImageRemoved', 'root', undefined],
  ]);
});

test('an image that the cache has lost is pulled again by its digest, not by its tag', async () => {
  const image = await push('lost', { version: 'recorded' });
  await home.yard.images().pull(image.name);
  await push('lost', { version: 'moved' });
  for (const name of kept(image)) await removeTree(join(cache, name));
  const rig = await home.rig({ image: image.name });
  expect(await says(rig, 'cat /version')).toBe('recorded');
  expect((await home.events(rig, 'BootStageReached')).map(({ data }) => data.stage)).toContainEqual(
    expect.stringMatching(/^pulling the image: \d+% of [\d.]+[KM]B$/),
  );
});

test("an index gives this host's build, and what cannot work is refused with what it lacks", async () => {
  const images = (await admin('refusals')).images();
  const ours = await push('many:a', { a: '' });
  const theirs = await push('many:b', {}, { architecture: 's390x' });
  const both = await registry.pushIndex('many:both', { s390x: theirs, [ARCH]: ours });
  expect((await images.pull(both.name)).digest).toBe(both.digest);

  const refusals = [
    [theirs, /lacks a build for linux/],
    [await registry.pushIndex('many:far', { s390x: theirs }), /lacks a build for linux/],
    [await registry.push('bare', [await layer({ app: program('') })]), /lacks a shell at \/bin\/sh/],
    [{ name: `${registry.host}/many:none` }, /no such image or tag/],
    [{ name: '/var/tmp' }, /image: it names a file or a folder/],
    [{ name: '--help' }, /image: it looks like a flag/],
  ];
  for (const [{ name }, why] of refusals) await expect(images.pull(name, { for: 'terminal' })).rejects.toThrow(why);
  await expect(images.pull(ours.name, { for: 'chromium' })).rejects.toThrow(/lacks \/usr\/lib\/chromium\/chromium/);
  await expect(images.pull(ours.name, { for: 'firefox' })).rejects.toThrow(/Choose from terminal, chromium/);
  expect((await images.list()).images).toMatchObject([{ name: both.name, used_for: [] }]);
});

test('a layer or a manifest that does not match its digest is refused', async () => {
  const spoil = (digest, change) =>
    writeFileSync(registry.fileOf(digest), change(readFileSync(registry.fileOf(digest))));
  const one = await push('spoilt:1', { spoilt: '1' });
  const two = await push('spoilt:2', { spoilt: '2' });
  // Its time stamp, so that it still unpacks.
  spoil(one.layers[1].digest, (bytes) => bytes.fill(7, 4, 5));
  spoil(two.digest, () => readFileSync(registry.fileOf(one.digest)));
  await expect(home.yard.images().pull(one.name)).rejects.toThrow(/does not match its digest/);
  await expect(home.yard.images().pull(`${registry.host}/spoilt@${two.digest}`)).rejects.toThrow(/does not match/);
  expect([...kept(one), ...kept(two)]).toEqual([]);
});

test('a private image needs a login, which serves one workspace and is never shown', async () => {
  const { name, digest } = await push('private', { secret: 'plans' }, {}, closed);
  const ours = (await admin('ours')).images();
  const theirs = (await admin('theirs')).images();
  await expect(ours.pull(name)).rejects.toThrow(`rigyard image login ${closed.host}`);
  await expect(ours.login(closed.host, { ...LOGIN, password: 'wrong' })).rejects.toThrow(/refused that user name/);
  const args = ['image', 'login', `http://${closed.host}/`, '--username', LOGIN.username, '--workspace', 'ours'];
  expect(await home.cli(args, { input: `${LOGIN.password}\r\n` })).toMatchObject({ status: 0 });
  expect((await ours.pull(name)).digest).toBe(digest);
  await expect(theirs.pull(`${closed.host}/private@${digest}`)).rejects.toMatchObject({ code: 'forbidden' });
  expect(JSON.stringify([await ours.list(), await collect(home.yard.audit())])).not.toContain(LOGIN.password);
  await ours.logout(closed.host);
  await expect(ours.pull(name)).rejects.toMatchObject({ code: 'forbidden' });
});

test('a registry that hands out tokens, and sends for its blobs elsewhere, is pulled from; its refusals are explained', async () => {
  const { digest } = await push('public', { public: '' });
  const front = await httpServer(async ({ url, headers }, reply) => {
    const refuse = (status, code, message, more) =>
      reply
        .writeHead(status, { 'content-type': 'application/json', ...more })
        .end(JSON.stringify({ errors: [{ code, message }] }));
    if (url.startsWith('/token'))
      return url.includes('private') ? reply.writeHead(403).end() : reply.end('{"token":"pass"}');
    const challenge = { 'www-authenticate': `Bearer realm="http://${headers.host}/token",service="front"` };
    if (headers.authorization !== 'Bearer pass')
      return refuse(401, 'UNAUTHORIZED', 'authentication required', challenge);
    if (url.includes('popular'))
      return refuse(429, 'TOOMANYREQUESTS', 'You have reached your pull rate limit.', { 'retry-after': '0' });
    if (url.includes('/blobs/')) return reply.writeHead(307, { location: `http://${registry.host}${url}` }).end();
    const got = await fetch(`http://${registry.host}${url}`, { headers: { accept: headers.accept } });
    reply.writeHead(got.status, { 'content-type': got.headers.get('content-type') }).end(await got.text());
  });
  const pull = async (name) => (await admin('public')).images().pull(`127.0.0.1:${front.port}/${name}`);
  expect((await pull('public')).digest).toBe(digest);
  await expect(pull('private')).rejects.toThrow(/refuses access.*rigyard image login/);
  await expect(pull('popular')).rejects.toThrow(/rate limit.*rigyard image login/);
});

test('only an admin who is a person changes images, and anyone in the workspace can name one', async () => {
  const { name } = await push('rights');
  for (const request of [
    { name: 'ada', kind: 'person' },
    { name: 'bot', kind: 'agent', role: 'admin' },
  ]) {
    const images = (await home.principal(request)).yard.images();
    const deeds = [images.pull(name), images.unset('terminal'), images.remove(name), images.login(closed.host, LOGIN)];
    await Promise.all(deeds.map((deed) => expect(deed).rejects.toMatchObject({ code: 'forbidden' })));
  }
  const other = await admin('other');
  const deeds = [
    other.images().prune(),
    other.images().importDesktop('x'),
    other.images({ workspace: 'default' }).list(),
  ];
  await Promise.all(deeds.map((deed) => expect(deed).rejects.toMatchObject({ code: 'forbidden' })));

  const { yard } = await home.principal({ name: 'cy', kind: 'agent' });
  await expect(yard.start({ surface: 'terminal', image: name })).rejects.toMatchObject({ code: 'invalid' });
  await home.yard.images().pull(name);
  expect(await says(await home.rig({ image: name }, yard), 'echo "$0"')).toBe('/bin/sh\n');
  await expect(yard.start({ surface: 'browser', engine: 'webkit', image: name })).rejects.toThrow(
    /cannot use a custom image/,
  );
});

test('the commands pull what their admin names, and a project goes beside a WORKDIR that is taken', async () => {
  const { name } = await push('named', { 'app/own': '' }, { WorkingDir: '/app' });
  const run = await home.cli([
    'run',
    '--image',
    name,
    '--worktree',
    scratch({ mine: '' }),
    '--',
    'sh',
    '-c',
    'pwd; ls',
  ]);
  expect(run).toMatchObject({ status: 0, stdout: '/workspace\nmine\n' });
  expect((await home.cli(['image', 'ls'])).stdout).toMatch(new RegExp(`${name} +registry +- +sha256:`));
  expect((await home.cli(['image', 'rm', name])).stdout).toContain(`${name} is removed.`);

  const { exec } = await overStdio(home, { args: ['--image', name, '--no-worktree'] });
  await expect.poll(async () => (await exec('ls')).text).toMatch(/runs the image .*named.*\bown\b/s);
});
