import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { connect as connectTls, createServer as createTlsServer } from 'node:tls';
import { describe, expect, test } from 'vitest';
import { issue, makeAuthority } from '../../src/adapters/relay/certificates.js';
import { DEV_SUFFIXES } from '../../src/protocol/ports.js';
import { CHECKOUT } from '../support/folders.js';
import { CLI, eventually, freshHome, ON_JAIL, ON_QEMU, outcomeOf, sharedServer } from '../support/home.js';
import { freePort, listen } from '../support/outside.js';
import { ANY_DOMAIN_PORTS, visit } from '../support/visit.js';

const serving = (listens) =>
  `node -e "for (const [port, host] of ${JSON.stringify(listens).replaceAll('"', "'")}) http.createServer((q, r) => r.end(host ?? 'up')).listen(port, host)"`;
const get = async (url) => (await visit(url)).text;
const listed = (rig, count = 1) =>
  eventually(async () => {
    const ports = await rig.ports();
    return ports.filter((each) => each.listening).length === count && ports;
  });
/** Whether this process can take that port. */
const isFree = (port) =>
  listen(createServer(), port).then(
    (taken) => (taken.close(), true),
    () => false,
  );

describe.each([
  ['qemu', ON_QEMU],
  ['jail', ON_JAIL],
])('on %s', (_backend, settings) => {
  const home = sharedServer(settings);

  test('a server on any address is listed and forwarded, a connection wakes the rig, and closing frees all', async () => {
    const rig = await home.rig();
    const busy = await listen(createServer(), await freePort());
    const listens = [
      [await freePort(), '127.0.0.1'],
      [await freePort(), '::1'],
      [await freePort(), '0.0.0.0'],
      [busy.port, '::'],
    ];
    await rig.act({ action: 'job_start', command: serving(listens) });
    const ports = await listed(rig, 4);
    for (const [port, address] of listens) {
      const found = ports.find(({ guest_port }) => guest_port === port);
      expect([await get(found.url), found.process.slice(0, 7), found.host_port === port]).toEqual([
        address,
        'node -e',
        port !== busy.port,
      ]);
    }
    await rig.park();
    await get(ports[0].url);
    expect((await rig.info()).state).toBe('ready');
    await rig.close();
    expect([await rig.ports(), ...(await Promise.all(ports.map(({ host_port }) => isFree(host_port))))]).toEqual([
      [],
      true,
      true,
      true,
      true,
    ]);
  });
});

describe('a port', () => {
  const home = sharedServer(ON_JAIL + ANY_DOMAIN_PORTS);

  test('keeps its forward through restarts, and loses it when its program has gone, unless a person added it', async () => {
    const rig = await home.rig();
    const port = await freePort();
    const kept = await freePort();
    const [{ url }] = await rig.forward(8000, { host_port: kept });
    const start = () => rig.act({ action: 'job_start', command: serving([[port], [8000]]) });
    let { job } = await start();
    await listed(rig, 2);
    for (let count = 0; count < 5; count++) {
      await rig.act({ action: 'job_stop', job });
      ({ job } = await start());
    }
    await expect.poll(() => get(`http://localhost:${port}`)).toBe('up');
    await rig.act({ action: 'job_stop', job });
    await eventually(async () => (await rig.ports()).length === 1);
    expect([await isFree(port), await isFree(kept)]).toEqual([true, false]);
    await expect(get(url)).rejects.toThrow(/ECONNRESET|hang up/);
    await start();
    await expect.poll(() => get(url)).toBe('up');
    await expect(rig.forward(8001, { host_port: kept })).rejects.toMatchObject({ code: 'port_taken' });
  });

  test('is forwarded by itself only up to 16, and not if that is turned off', async () => {
    const first = await freePort();
    const command = serving(Array.from({ length: 18 }, (_, index) => [first + index]));
    for (const [forward_ports, count] of [
      [true, 16],
      [false, 0],
    ]) {
      const rig = await home.rig({ forward_ports });
      await rig.act({ action: 'job_start', command });
      expect((await listed(rig, 18)).filter(({ url }) => url)).toHaveLength(count);
    }
  });

  test('with a name is served over HTTP and HTTPS, as localhost to the app, with events as they come', async () => {
    const rig = await home.rig({ forward_ports: false });
    const app = `http.createServer(({ url, headers: { host, origin } }, reply) => url === '/events' ? reply.write('data: one\\n\\n')
      : reply.writeHead(origin === 'http://' + host ? 303 : 403, { location: 'http://' + host + '/done' }).end()).listen(8000)`;
    await rig.act({ action: 'job_start', argv: ['node', '-e', app] });
    await listed(rig);
    const [{ name_urls }] = JSON.parse(
      (await home.cli(['port', 'name', rig.id, '8000', 'MyApp.test', '--json'])).stdout,
    ).ports;
    const ca = (await home.cli(['port', 'ca'])).stdout;
    expect(name_urls.map((url) => url.replace(/\d+$/, ''))).toEqual(['https://myapp.test:', 'http://myapp.test:']);
    for (const url of name_urls) {
      const post = (origin) => visit(url, { ca, method: 'POST', headers: { origin } });
      expect(await post(url)).toMatchObject({ status: 303, headers: { location: `${url}/done` } });
      expect((await post('https://evil.test')).status).toBe(403);
      expect((await visit(`${url}/events`, { ca, firstBytes: true })).text).toBe('data: one\n\n');
    }
    expect((await visit(name_urls[1].replace('myapp', 'other'))).status).toBe(404);
    expect((await rig.exec('cat /etc/ssl/certs/ca-certificates.crt')).stdout).not.toContain(ca.split('\n')[1]);

    await expect((await home.rig()).forward(80, { name: 'myapp.test' })).rejects.toMatchObject({ code: 'port_taken' });
    await expect(rig.forward(8000, { name: 'example.com' })).rejects.toThrow('ends in .test or .localhost');
    await rig.close();
    expect(await isFree(Number(new URL(name_urls[0]).port))).toBe(true);
  });
});

test("the dev domains' CA cannot vouch for any other name, or for an address", async () => {
  const authority = await makeAuthority({ name: 'Dev', suffixes: DEV_SUFFIXES });
  const outcome = async (host) => {
    const { port } = await listen(createTlsServer(await issue(authority, host)));
    const socket = connectTls({ socket: connect(port, '127.0.0.1'), host, ca: authority.cert });
    return once(socket, 'secureConnect')
      .then(
        () => 'trusted',
        ({ message }) => message,
      )
      .finally(() => socket.destroy());
  };
  const outcomes = await Promise.all(['a.test', 'a.localhost', 'example.com', '127.0.0.1'].map(outcome));
  expect(outcomes).toEqual(['trusted', 'trusted', 'permitted subtree violation', 'excluded subtree violation']);
});

test('forwards and names outlast a killed server', async () => {
  const home = await freshHome(ON_JAIL + ANY_DOMAIN_PORTS).start();
  const rig = await home.rig();
  const port = await freePort();
  await rig.act({ action: 'job_start', command: serving([[port]]) });
  await listed(rig);
  await rig.forward(port, { name: 'app.localhost' });
  await home.stop('SIGKILL');
  const [{ url, name_urls }] = await listed((await home.start()).yard.rig(rig.id));
  expect([url, await get(url), await get(name_urls[1])]).toEqual([`http://localhost:${port}`, 'up', 'up']);
});

test("between two network namespaces, only a shared port is reached, and the neighbour's private address is refused", async () => {
  const home = freshHome();
  const asUser = process.getuid() === 0 ? [] : ['--user', '--map-current-user', '--keep-caps'];
  const script = join(CHECKOUT, 'test/fixtures/lan.sh');
  const { stdout, stderr } = await outcomeOf(
    spawn('unshare', [...asUser, '--net', 'bash', script, process.execPath, CLI], { env: home.env }),
  );
  expect(stdout.trim().split('\n'), stderr).toEqual([
    'from the host: up',
    'before sharing: 7',
    'shared on a port of its own: up',
    'taken back: 7',
    'after closing: 7',
    'the neighbour from the host: neighbour',
    'the neighbour from the rig: private_address',
  ]);
});

test("a guest cannot take the port of one of the host's services, even while that is free", async () => {
  const own = await freshHome().start();
  const seen = await freePort();
  const ordinary = await freePort();
  const service = createServer();
  await listen(service, seen);
  const first = await own.rig();
  await first.act({ action: 'job_start', command: serving([[seen]]) });
  await eventually(async () => (await first.info()).forwards.length === 1);
  await new Promise((resolve) => service.close(resolve));
  const rig = await own.rig();
  await rig.act({ action: 'job_start', command: serving([[seen], [ordinary], [5432], [9229]]) });
  const forwards = await eventually(async () => ((all) => all.length === 4 && all)((await rig.info()).forwards));
  expect(
    forwards.filter(({ guest_port, host_port }) => guest_port === host_port).map(({ host_port }) => host_port),
  ).toEqual([ordinary]);
  expect(await rig.forward(seen, { host_port: seen })).toContainEqual(expect.objectContaining({ host_port: seen }));
});
