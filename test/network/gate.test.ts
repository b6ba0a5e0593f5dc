import { createHash, randomBytes } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { CHECKOUT } from '../support/folders.js';
import { git, repository } from '../support/git.js';
import { collect, eventually, freshHome, ON_JAIL, ON_QEMU, sharedServer } from '../support/home.js';
import { freePort, httpServer, httpsServer, listen, MAPPED, TRUSTING, tcpServer } from '../support/outside.js';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

describe.each([
  ['qemu', ON_QEMU],
  ['jail', ON_JAIL],
])('on %s', (_backend, settings) => {
  const home = sharedServer(settings + MAPPED, TRUSTING);

  test('curl, git, Python and Node reach an allowed host with no settings', async () => {
    const source = repository();
    git(source, 'update-server-info');
    const site = await httpsServer(({ url }, response) =>
      url === '/'
        ? response.end('hello\n')
        : readFile(join(source, '.git', url.split('?')[0])).then(
            (bytes) => response.end(bytes),
            () => response.writeHead(404).end(),
          ),
    );
    const rig = await home.rig({ allow: [`a.test:${site.port}`] });
    const { stdout, stderr, refused } = await rig.exec(
      `curl -sS $URL; git clone -q $URL copy && cat copy/a.txt
       python3 -c "import sys, urllib.request as u; sys.stdout.buffer.write(u.urlopen('$URL').read())"
       node -e "fetch('$URL').then((r) => r.text()).then((t) => process.stdout.write(t))"`,
      { env: { URL: `https://a.test:${site.port}/` } },
    );
    expect({ stdout, stderr, refused }).toEqual({ stdout: 'hello\na\nhello\nhello\n', stderr: '', refused: undefined });
    expect((await home.events(rig, 'EgressAllowed'))[0].data).toEqual({ host: 'a.test', port: site.port, count: 1 });
  });

  test('nothing else leaves: a refusal is recorded before the outcome, and its server sees nothing', async () => {
    const plain = await httpServer();
    const secure = await httpsServer();
    const datagrams = [];
    const udp = createSocket('udp4', (bytes) => datagrams.push(bytes)).bind(0, '127.0.0.1');
    onTestFinished(() => void udp.close());
    await once(udp, 'listening');
    const rig = await home.rig({ allow: ['b.test:*'] });
    const { stdout, text, refused } = await rig.exec(`
      for i in 1 2 3; do curl -s -o /dev/null -w '%{http_code} ' http://a.test:${plain.port}/; done
      curl -s https://a.test:${secure.port}/; echo -n "$? "
      curl -s http://127.0.0.1:${plain.port}/; echo -n "$? "
      echo x 2>/dev/null >/dev/udp/b.test/${udp.address().port}; echo -n "$? "
      getent hosts any.name.test | cut -c1-6`);
    expect(stdout).toBe('403 403 403 35 7 1 198.18\n');
    expect([plain.connections, secure.connections, datagrams]).toEqual([0, 0, []]);
    expect(refused).toEqual(
      [plain, secure].map(({ port }) => ({ host: 'a.test', port, reason: 'not_allowed', rule: `a.test:${port}` })),
    );
    expect(text).toMatch(new RegExp(`rigyard allow.*a.test:${plain.port} was refused`, 's'));
    const events = await collect(rig.history());
    const counts = events
      .filter(({ type, data }) => type === 'EgressRefused' && data.port === plain.port)
      .map(({ data }) => data.count);
    expect([counts[0], counts.reduce((a, b) => a + b), events.at(-1).type]).toEqual([1, 3, 'ActionEnded']);
  });

  test('bytes cross whole in both directions, with half-close, whoever speaks first', async () => {
    const bytes = randomBytes(3_000_000);
    const echo = await tcpServer((socket) => socket.pipe(socket));
    const greeter = await tcpServer((socket) => socket.resume().end('220 ready\n'));
    const rig = await home.rig({ allow: ['a.test:*'], host_ports: [echo.port] });
    await rig.upload('data', bytes);
    const { stdout } = await rig.exec(`
      for host in a.test localhost; do socat -t 100 - TCP:$host:${echo.port} <data | sha256sum | cut -c1-64; done
      head -1 </dev/tcp/a.test/${greeter.port}
      exec 3<>/dev/tcp/a.test/${echo.port}; printf ping >&3; head -c 4 <&3`);
    expect(stdout).toBe(`${sha256(bytes)}\n${sha256(bytes)}\n220 ready\nping`);
  });
});

describe('the gate', () => {
  const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);

  test('tells a host that is not allowed from one that is down', async () => {
    const port = await freePort();
    const rig = await home.rig({ allow: [`a.test:${port}`] });
    const down = await rig.exec(`curl -s a.test:${port}`);
    const barred = await rig.exec(`curl -s b.test:${port}`);
    expect(down.stdout).toContain('is allowed, but could not be reached: nothing listens there');
    expect([down.refused, down.text.includes('rig_ask')]).toEqual([undefined, false]);
    expect(barred.stdout).toMatch(new RegExp(`refused b.test:${port}.*rig_ask.*--rig ${rig.id}`));
    expect((await home.cli(['exec', rig.id, '--', 'curl', '-fs', `a.test:${port}`])).stderr).toContain(
      `a.test:${port} is allowed, but could not be reached`,
    );
  });

  test('refuses an SNI or a Host that is not the name that was allowed, on any request', async () => {
    const plain = await httpServer();
    const secure = await httpsServer();
    const rig = await home.rig({ allow: ['a.test:*'] });
    const { stdout, refused } = await rig.exec(`
      curl -s --connect-to ::a.test: https://b.test:${secure.port}/; echo $?
      curl -s -o /dev/null -w '%{http_code}\n' -H 'Host: b.test' a.test:${plain.port}/first
      printf 'GET /%s HTTP/1.1\r\nHost: %s\r\n\r\n' good a.test second b.test | socat -t 100 - TCP:a.test:${plain.port} | grep -o 'HTTP/1.1 ...'
      { printf GE; sleep 1; printf 'T /slow HTTP/1.1\r\nHost: b.test\r\n\r\n'; } | socat -t 100 - TCP:a.test:${plain.port}`);
    expect(stdout).toMatch(/^35\n403\nHTTP\/1.1 200\nHTTP\/1.1 403\n(?!.*hello)/s);
    expect([plain.requests.map(({ url }) => url), secure.requests]).toEqual([['/good'], []]);
    expect(refused.map(({ reason }) => reason)).toEqual(['wrong_name', 'wrong_name']);
  });

  test('passes bodies, and an event while its response is open', async () => {
    const site = await httpServer((request, response) =>
      request.url === '/events' ? response.write('data: one\n\n') : request.pipe(response),
    );
    const rig = await home.rig({ allow: ['a.test:*'] });
    const { stdout } = await rig.exec(`
      head -c 2000000 /dev/urandom >data; url=a.test:${site.port}
      curl -s --data-binary @data $url | cmp - data && curl -s -T - $url <data | cmp - data && curl -s --http2 -d h2c $url
      curl -sI $url | head -1; curl -s -0 -d old $url; head -1 <(curl -sN $url/events)`);
    expect(stdout).toBe('h2cHTTP/1.1 200 OK\r\nolddata: one\n');
  });

  test('resets in a download, in a WebSocket and after a refusal are passed on, and leak nothing', async () => {
    const cut = (socket) => void socket.resetAndDestroy();
    const site = await httpServer((request, response) =>
      response.write(Buffer.alloc(100_000), () => cut(request.socket)),
    );
    new WebSocketServer({ server: site.server }).on('connection', (socket, request) =>
      socket
        .on('message', (bytes: Buffer) => socket.send(`re ${bytes.toString()}`))
        .on('ping', () => cut(request.socket)),
    );
    const endless = await tcpServer((socket) => socket.write(Buffer.alloc(10_000_000)));
    const rig = await home.rig({ allow: ['a.test:*'] });
    const descriptors = async () => [
      readdirSync(`/proc/${home.worker()}/fd`).length,
      Number((await rig.exec('ls /proc/$PPID/fd | wc -l')).stdout),
    ];
    const before = await descriptors();
    const script = `
      const WebSocket = require('ws'), net = require('net');
      for (let i = 0; i < 40; i++) {
        const refused = net.connect(80, 'b.test', () => refused.write('GET / HTTP/1.1\\r\\n', () => refused.resetAndDestroy()));
        const reader = net.connect(${endless.port}, 'a.test').once('data', () => reader.resetAndDestroy());
      }
      const socket = new WebSocket('ws://a.test:${site.port}').on('open', () => socket.send('hi')).on('error', () => {});
      socket.on('message', (text) => (console.log(String(text)), socket.ping())).on('close', (code) => console.log(code));`;
    await home.cli(['cp', join(CHECKOUT, 'node_modules/ws'), `${rig.id}:node_modules/`]);
    expect(await rig.exec(['node', '-e', script])).toMatchObject({ stdout: 're hi\n1006\n', stderr: '' });
    expect((await rig.exec(`curl -s -o /dev/null a.test:${site.port}`)).exit_code).not.toBe(0);
    await eventually(
      async () =>
        endless.sockets.size + site.sockets.size === 0 &&
        (await descriptors()).every((count, index) => count <= before[index] + 3),
    );
  });

  test('carries 300 connections at once', async () => {
    const waiting = [];
    const site = await httpServer(
      (_request, response) => waiting.push(response) === 300 && waiting.forEach((each) => each.end('x')),
    );
    const rig = await home.rig({ allow: ['a.test:*'] });
    const { stdout } = await rig.exec(
      `curl -s -Z --parallel-immediate --parallel-max 300 'a.test:${site.port}/[1-300]'`,
    );
    expect(stdout).toBe('x'.repeat(300));
  });

  test('a host port is that port alone, and only the owner grants one', async () => {
    const granted = await httpServer();
    const other = await httpServer();
    const { stdout } = await home.cli([
      'run',
      '--host-port',
      `${granted.port}`,
      '--',
      'sh',
      '-c',
      `curl -s localhost:${granted.port}/x; curl -s localhost:${other.port}; echo " $?"`,
    ]);
    expect([stdout, other.connections]).toEqual(['hello /x 7\n', 0]);
    const admin = await home.principal({ name: 'root', kind: 'person', role: 'admin' });
    await expect(home.rig({ host_ports: [granted.port] }, admin.yard)).rejects.toMatchObject({ code: 'forbidden' });
    await expect(
      admin.yard.createToken({ name: 'b', kind: 'agent', host_ports: [granted.port] }),
    ).rejects.toMatchObject({ code: 'forbidden' });
  });

  test('an agent cannot widen its own reach', async () => {
    const { yard, token } = await home.principal({
      name: 'bot',
      kind: 'agent',
      conversation: 'c',
      allow: ['*.a.test'],
    });
    const forbidden = { code: 'forbidden' };
    await expect(home.rig({ allow: ['b.test'] }, yard)).rejects.toMatchObject(forbidden);
    await expect(home.rig({ repositories: ['https://a.test/x/y'] }, yard)).rejects.toMatchObject(forbidden);
    const rig = await home.rig({ allow: ['x.a.test'] }, yard);
    const ask = await rig.ask({ hosts: ['b.test'], reason: 'why not' });
    const attempts = [
      () => rig.setEgress([]),
      () => yard.setRules(['b.test']),
      () => yard.setRules(['b.test'], { conversation: 'c' }),
      () => rig.answer(ask.id, 'once'),
      () => yard.createToken({ name: 'more', kind: 'agent', allow: ['b.test'] }),
      () => yard.setSecret('KEY', { value: 'value', hosts: ['x.a.test'] }),
      () => yard.forgeLogin('a.test', { token }),
      () => rig.forward(80, { shared: true }),
    ];
    for (const attempt of attempts) await expect(attempt()).rejects.toMatchObject(forbidden);
    expect(await rig.egress()).toEqual({
      allow: [],
      host_ports: [],
      inherited: { settings: [], workspace: [], conversation: [], launcher: ['*.a.test'] },
    });
  });
});

test('a change to the rules of any source applies at once, and cuts only what it no longer allows', async () => {
  const home = await freshHome(ON_JAIL + MAPPED, TRUSTING).start();
  const site = await tcpServer((socket) => socket.resume());
  const kept = await tcpServer((socket) => socket.resume());
  const rule = [`a.test:${site.port}`];
  const stays = `b.test:${kept.port}`;
  const rig = await home.rig({ conversation: 'c', allow: [stays] });
  await rig.act({ action: 'job_start', command: `cat </dev/tcp/b.test/${kept.port}` });
  let token;
  const sources = [
    (allow) => rig.setEgress([stays, ...allow]),
    (allow) => home.yard.setRules(allow),
    (allow) => home.yard.setRules(allow, { conversation: 'c' }),
    (allow) => home.configure(`${ON_JAIL}[gate]\nallow = ${JSON.stringify(allow)}\n${MAPPED}`),
    async (allow) =>
      token
        ? home.yard.revokeToken(token.id)
        : (token = await home.principal({ name: 'bot', kind: 'agent', conversation: 'c', allow })),
  ];
  for (const set of sources) {
    await Promise.resolve(set(rule));
    const reading = rig.exec(`cat </dev/tcp/a.test/${site.port}`);
    await eventually(() => site.sockets.size === 1);
    await Promise.resolve(set([]));
    expect((await reading).stderr).toContain('reset by peer');
    await eventually(() => site.sockets.size === 0);
    expect((await rig.exec(`curl -s a.test:${site.port}`)).refused).toHaveLength(1);
  }
  expect([kept.connections, kept.sockets.size]).toEqual([1, 1]);

  await home.stop('SIGKILL');
  await home.start();
  await home.yard.rig(rig.id).act({ action: 'job_start', command: `cat </dev/tcp/b.test/${kept.port}` });
  await eventually(() => kept.connections === 2);
});

test("the host's proxy carries connections, and its password stays on the host", async () => {
  const site = await httpsServer();
  const seen = [];
  const proxy = await listen(
    createServer((request, response) => response.end(`forwarded ${request.url}\n`)).on('connect', (request, socket) => {
      seen.push([request.url, request.headers['proxy-authorization']]);
      const onward = connect(site.port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
      socket.pipe(onward.on('error', () => {})).pipe(socket);
    }),
  );
  const url = `http://me:p%40ss@127.0.0.1:${proxy.port}`;
  const home = await freshHome(ON_JAIL, { ...TRUSTING, HTTPS_PROXY: url, HTTP_PROXY: url }).start();
  // Addresses for documentation, which need no lookup, and which only the proxy hears of.
  const rig = await home.rig({ allow: ['203.0.113.7'] });
  const { stdout } = await rig.exec(
    `curl -s 203.0.113.7/x; echo ping | socat -t 100 - TCP:203.0.113.7:443 >/dev/null 2>&1; curl -s 203.0.113.8 | cut -c1-25; env | grep -ci proxy=`,
  );
  expect(stdout).toBe('forwarded http://203.0.113.7:80/x\nRigyard: The gate refused\n0\n');
  expect(seen).toEqual([['203.0.113.7:443', `Basic ${btoa('me:p@ss')}`]]);

  await rig.changeEgress({ add: ['GET public'] });
  const everywhere = await rig.exec(
    'curl -s 203.0.113.8/y; for to in "-d x 203.0.113.8" 203.0.113.8:8080; do curl -s $to | cut -c1-25; done',
  );
  expect(everywhere.stdout).toBe(`forwarded http://203.0.113.8:80/y\n${'Rigyard: The gate refused\n'.repeat(2)}`);
});
