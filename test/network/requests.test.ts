import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { readRequest } from '../../src/adapters/gate/read-request.js';
import { CHECKOUT } from '../support/folders.js';
import { collect, eventually, ON_JAIL, sharedServer } from '../support/home.js';
import { http2Server, httpServer, httpsServer, MAPPED, TRUSTING, tcpServer } from '../support/outside.js';
import { onTerminal } from '../support/terminal.js';

describe('a path', () => {
  const read = (url, headers = []) => readRequest({ method: 'GET', url, headers });

  test.each([
    ['/v1/a?x=/../y', '/v1/a', '/v1/a?x=/../y'],
    ['/v1/../admin', '/admin', '/admin'],
    ['/v1/%2e%2E/admin/.', '/admin/', '/admin/'],
    ['/%761/a%3ab%20*', '/v1/a:b%20%2A', '/v1/a%3ab%20*'],
    ['http://a.test?x', '/', 'http://a.test/?x'],
    ['HTTP://a.test/x/../y', '/y', 'HTTP://a.test/y'],
  ])('%s is read as %s, and sent as %s', (url, path, sent) =>
    expect(read(url)).toMatchObject({ path, request: { url: sent } }),
  );

  test.each([
    '/v1/..%2fadmin',
    '/v1/..%5Cadmin',
    '/v1/..\\admin',
    '/v1/..;/admin',
    '/v1//../admin',
    '//v1',
    '/../v1',
    '/v1/%252e%252e/admin',
    '/v1/%%32%65%%32%65/x',
    '/v1/%c0%ae%c0%ae/x',
    '/v1/%u002e',
    '/v1/%ef%bc%8e%ef%bc%8e/x',
    '/v1/..%20/x',
    '/v1/a%00',
    '/v1/a%3f/x',
    '/admin#/../v1/a',
    '/v1/é',
    '/v1/%',
    '*',
    '',
  ])('%j is ambiguous', (url) => expect(read(url).path).toBeUndefined());

  test.each([
    ['/', [['X-HTTP-Method-Override', 'DELETE']], true],
    ['/', [['x_original_url', '/admin']], true],
    ['/?a=1&%5Fmethod=DELETE', [], true],
    ['/', [['Upgrade', 'TLS/1.2']], true],
    ['/?method=x', [['Upgrade', 'WebSocket']], false],
  ])('%s with %j is disguised: %s', (url, headers, is) => expect(read(url, headers).isDisguised).toBe(is));
});

describe('rules on methods and paths', () => {
  const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);
  const STATUS = `status() { curl -s --path-as-is -o /dev/null -w '%{http_code} ' "$@"; }`;
  const seenBy = ({ requests }) => requests.map(({ method, url }) => `${method} ${url}`);
  const askOf = async (rig) => eventually(async () => (await rig.info()).asks[0]);

  async function modernServer() {
    const requests = [];
    const site = await http2Server((stream, { ':method': method, ':path': url }) => {
      requests.push({ method, url });
      stream.resume().end('hello');
    });
    return Object.assign(site, { requests });
  }

  test.each([
    ['HTTP', 'http', httpServer],
    ['HTTPS', 'https', httpsServer],
    ['HTTP/2', 'https', modernServer],
  ])(
    'apply to each request over %s, after its path is normalised, and each is logged',
    async (_name, scheme, serve) => {
      const site = await serve();
      const host = `a.test:${site.port}`;
      const rig = await home.rig({ allow: [`GET ${host}/v1/*`, `POST ${host}/v1/messages`] });
      const { stdout, refused, text } = await rig.exec(`${STATUS}; url=${scheme}://${host}
      status "$url/v1/a?q=1" -o /dev/null $url/admin; status $url/x/../v1/%62; status -d hi $url/v1/messages
      status -d hi $url/v1/other; status $url/v1/%2e%2e/root; status $url/v1/..%2froot
      status -H 'X-HTTP-Method-Override: DELETE' $url/v1/c`);
      expect(stdout).toBe('200 403 200 200 403 403 403 403 ');
      expect(seenBy(site)).toEqual(['GET /v1/a?q=1', 'GET /v1/b', 'POST /v1/messages']);
      expect(refused.map(({ method, path, reason, rule }) => [method, path, reason, rule])).toEqual([
        ['GET', '/admin', 'not_allowed', `GET ${host}/admin`],
        ['POST', '/v1/other', 'not_allowed', `POST ${host}/v1/other`],
        ['GET', '/root', 'not_allowed', `GET ${host}/root`],
        ['GET', '/v1/..%2froot', 'ambiguous', null],
        ['GET', '/v1/c', 'ambiguous', null],
      ]);
      expect(text).toContain(
        `GET ${host}/admin was refused: no rule allows it. The rule for it is 'GET ${host}/admin'`,
      );
      const logged = (await collect(home.yard.audit({ host: 'a.test', rig: rig.id }))).filter(({ data }) => data.path);
      expect(logged.slice(0, 4).map(({ type, data }) => [type, data.method, data.path, data.status].join(' '))).toEqual(
        [
          'EgressRequested GET /v1/a 200',
          'EgressRefused GET /admin 403',
          'EgressRequested GET /v1/b 200',
          'EgressRequested POST /v1/messages 200',
        ],
      );
      expect(logged).toHaveLength(8);
    },
  );

  test('let nothing but HTTP pass, and leave the path alone if they name none', async () => {
    const raw = await tcpServer((socket) => socket.on('data', (bytes) => received.push(bytes)).write('220 ready\n'));
    const received = [];
    const site = await httpServer();
    const { stdout, stderr } = await home.cli([
      'run',
      '--allow',
      'get, head a.test:*',
      '--',
      'bash',
      '-c',
      `${STATUS}; printf 'HELO x\\r\\n' | socat -t 100 - TCP:a.test:${raw.port} 2>/dev/null
       url=a.test:${site.port}/@team%2fname; status $url; status -I $url; status -X PUT $url`,
    ]);
    expect([stdout, received, seenBy(site)]).toEqual(['200 200 403 ', [], ['GET /@team%2fname', 'HEAD /@team%2fname']]);
    expect(stderr).toContain(`this is not HTTP. To allow it, add --allow a.test:${raw.port}`);
  });

  test('keep secrets out of the log, and out of the rules that they suggest', async () => {
    const site = await httpsServer();
    const value = 'open$e,same-9f8e7d';
    await home.yard.setSecret('KEY', { value, hosts: ['b.test'] });
    const rig = await home.rig({ allow: [`GET a.test:${site.port}`] });
    const url = `https://a.test:${site.port}/${'x'.repeat(485)}`;
    await rig.upload('urls', `${url}/${value}?${value}\nhttps://a.test:${site.port}/${encodeURIComponent(value)}\n`);
    const { refused } = await rig.exec('xargs curl -so /dev/null <urls; xargs curl -s -d x <urls >/dev/null');
    expect([site.requests.length, refused.map(({ rule }) => rule)]).toEqual([2, [null, null]]);
    const events = (await collect(rig.history())).filter(({ data }) => data.method);
    expect([events.length, /open(\$|%24)/.test(JSON.stringify(events))]).toEqual([4, false]);
  });

  test('carry a WebSocket, which ends with its rule and with no other', async () => {
    const site = await httpsServer();
    const sockets = new WebSocketServer({ server: site.server }).on('connection', (socket) =>
      socket.on('message', (bytes) => socket.send(bytes)),
    );
    const [own, other] = [`GET a.test:${site.port}/live`, `POST a.test:${site.port}`];
    const rig = await home.rig({ allow: [own, other] });
    await home.cli(['cp', join(CHECKOUT, 'node_modules/ws'), `${rig.id}:node_modules/`]);
    const running = rig.exec([
      'node',
      '-e',
      `
      const socket = new (require('ws'))('wss://a.test:${site.port}/live').on('error', () => {}).on('close', console.log);
      socket.once('message', (text) => socket.send('got ' + text));`,
    ]);
    const socket = await eventually(() => [...sockets.clients][0]);
    await rig.changeEgress({ remove: [other] });
    const reply = new Promise((resolve) => socket.once('message', resolve));
    socket.send('hi');
    expect(String(await reply)).toBe('got hi');
    await rig.changeEgress({ add: [other], remove: [own] });
    expect((await running).stdout).toMatch(/^1006/);
  });

  test('cut a relayed connection when they take the place of a rule for the whole host', async () => {
    const site = await tcpServer((socket) => socket.resume());
    const host = `a.test:${site.port}`;
    const rig = await home.rig({ allow: [host, `GET ${host}`] });
    const reading = rig.exec(`cat </dev/tcp/a.test/${site.port}`);
    await eventually(() => site.sockets.size === 1);
    await rig.changeEgress({ remove: [host] });
    expect((await reading).stderr).toContain('reset by peer');
  });

  test('hold a request while a person is asked about it', async () => {
    const site = await httpsServer();
    const host = `a.test:${site.port}`;
    const rig = await home.rig({ allow: [`GET ${host}`], ask_on_refusal: true });
    const running = rig.exec(
      `${STATUS}; for path in 'one?x=1' 'one?x=1' 'one?x=1' two two; do status -d hi "https://${host}/$path"; done`,
    );
    const first = await askOf(rig);
    expect([first, site.requests]).toMatchObject([
      {
        topic: 'request',
        question: `May the rig send POST https://${host}/one?x=1?`,
        choices: ['yes', 'once', 'always', 'no'],
      },
      [],
    ]);
    await rig.answer(first.id, 'yes');
    await rig.answer((await askOf(rig)).id, 'no');
    await rig.answer((await askOf(rig)).id, 'Once for 1h');
    expect([(await running).stdout, seenBy(site)]).toEqual([
      '200 403 403 200 200 ',
      ['POST /one?x=1', 'POST /two', 'POST /two'],
    ]);
    expect((await rig.egress()).expiring).toMatchObject([{ rule: `POST ${host}/two`, source: 'rig' }]);

    const { job } = await rig.act({ action: 'job_start', command: `curl -d hi https://${host}/left` });
    const left = await askOf(rig);
    await rig.act({ action: 'job_stop', job });
    expect((await rig.askInfo(left.id, { wait: true })).state).toBe('closed');
  });

  test('are asked about on the terminal of `run`', async () => {
    const { port } = await httpServer();
    const terminal = onTerminal(home, [
      'run',
      '--allow',
      `GET a.test:${port}`,
      '--',
      'curl',
      '-fsd',
      'x',
      `a.test:${port}/new`,
    ]);
    await terminal.type('/ no?', 'y\r');
    expect(await terminal.status).toBe(0);
    expect(terminal.screen).toMatch(
      /yes: only this request.*once: allow POST a.test:\d+\/new for this rig.*hello \/new/s,
    );
  });

  test('give an agent no more than they say', async () => {
    const { yard } = await home.principal({ name: 'bot', kind: 'agent', allow: ['GET *.a.test/v1/*', 'public'] });
    for (const rule of ['x.a.test', 'GET x.a.test', 'POST x.a.test/v1/a'])
      await expect(home.rig({ allow: [rule] }, yard)).rejects.toMatchObject({ code: 'forbidden' });
    const rig = await home.rig({ allow: ['GET x.a.test/v1/a'] }, yard);
    const ask = await rig.ask({ hosts: ['GET y.a.test/v1/b/*', '203.0.113.7', 'y.a.test/v1/b'], reason: 'To write' });
    expect(ask.allow).toEqual(['y.a.test/v1/b']);
  });
});

describe('changing rules', () => {
  const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);

  test('a rule that expires cuts its connections, whichever source it has', async () => {
    const site = await tcpServer((socket) => socket.resume());
    const rule = `a.test:${site.port}`;
    const rig = await home.rig({ conversation: 'c' });
    for (const where of [['--rig', rig.id], ['--conversation', 'c'], []]) {
      expect((await home.cli(['allow', rule, '--for', '1h', ...where])).stdout).toMatch(/EXPIRES\n.*Z\n/);
      const reading = rig.exec(`cat </dev/tcp/a.test/${site.port}`);
      await eventually(() => site.sockets.size === 1);
      const change = { add: [rule], expires_in: '300ms' };
      await (where[0] === '--rig'
        ? rig.changeEgress(change)
        : home.yard.changeEgress(change, { conversation: where[1] }));
      expect((await reading).stderr).toContain('reset by peer');
      await eventually(() => site.sockets.size === 0);
      expect((await rig.exec(`curl -s ${rule}`)).refused).toHaveLength(1);
    }
    expect([(await rig.info()).allow, await home.yard.egress()]).toEqual([[], { allow: [] }]);
  });

  test('changes that are made at once all hold, and the command takes methods as words of their own', async () => {
    const rig = await home.rig({ allow: ['old.test'] });
    const rules = Array.from({ length: 10 }, (_, index) => `h${index}.test`);
    const scope = { conversation: 'many' };
    await Promise.all([
      rig.changeEgress({ remove: ['old.test', 'absent.test'] }),
      ...rules.flatMap((rule) => [rig.changeEgress({ add: [rule] }), home.yard.changeEgress({ add: [rule] }, scope)]),
      home.cli(['allow', 'get', 'a.test/v1/*', '--rig', rig.id]),
    ]);
    expect([(await rig.egress()).allow.sort(), (await home.yard.rules(scope)).sort()]).toEqual([
      ['GET a.test/v1/*', ...rules],
      rules,
    ]);
    for (const change of [{}, { add: ['a.test'], remove: ['A.test'] }, { remove: ['a.test'], expires_in: '1m' }])
      await expect(rig.changeEgress(change)).rejects.toMatchObject({ code: 'invalid' });
    expect((await home.cli(['allow', 'a.test', '--for', '10'])).stderr).toContain(
      '--for: expected a time with its unit',
    );
  });

  test('`public` covers no name that is mapped to a private address, and an agent cannot ask for it', async () => {
    const { yard } = await home.principal({ name: 'bot', kind: 'agent' });
    const rig = await home.rig({}, yard);
    await expect(rig.ask({ hosts: ['GET public'], reason: 'All' })).rejects.toMatchObject({ code: 'forbidden' });
    await home.yard.rig(rig.id).changeEgress({ add: ['public'] });
    expect((await rig.ask({ hosts: ['a.test', '203.0.113.7'], reason: 'Both' })).allow).toEqual(['a.test']);
  });
});
