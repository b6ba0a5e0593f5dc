import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { makeAuthority } from '../../src/adapters/relay/certificates.js';
import { freshHome, ON_JAIL, ON_QEMU, sharedServer } from '../support/home.js';
import { httpServer, httpsServer, MAPPED, TRUSTING } from '../support/outside.js';
import { onTerminal } from '../support/terminal.js';

const VALUE = 'sk-live/$&"9f8e7d6c5b4a';
const PART = '9f8e7d6c5b4a';
const echo = ({ headers }, response) =>
  response.setHeader('x-echo', headers['x-key'] ?? '').end(JSON.stringify(headers));

describe('a secret', () => {
  const home = sharedServer(ON_JAIL + MAPPED, TRUSTING);
  const open = () => home.rig({ allow: ['a.test:*', 'b.test:*'] });
  let placeholder;
  beforeAll(async () => {
    await home.cli(['secret', 'set', 'KEY', '--host', 'a.test:*'], { input: `\ufeff${VALUE}\r\n` });
    [{ placeholder }] = await home.yard.secrets();
  });

  test('goes into the headers of requests to its host, over TLS, and nowhere else', async () => {
    const secure = await httpsServer(echo);
    const plain = await httpServer(echo);
    const urls = [`https://a.test:${secure.port}`, `https://b.test:${secure.port}`, `http://a.test:${plain.port}`];
    const { stdout } = await (await open()).exec(
      `for url in ${urls.join(' ')}; do curl -sSi -H "X-Key: $KEY" -u "me:$KEY" "$url/$KEY"; done`,
    );
    const got = [...secure.requests, ...plain.requests].map(({ url, headers }) => [
      url,
      headers['x-key'],
      atob(headers.authorization.slice(6)),
    ]);
    expect(got).toEqual([VALUE, placeholder, placeholder].map((key) => [`/${placeholder}`, key, `me:${key}`]));
    expect(stdout.split(`"x-key":"${placeholder}"`)).toHaveLength(4);
    expect(stdout.split(btoa(`me:${placeholder}`))).toHaveLength(4);
    expect(stdout).not.toContain(PART);
  });

  test('goes over plain HTTP only to a port of the host that it names and that the rig was granted', async () => {
    const named = await httpServer(echo);
    const other = await httpServer(echo);
    const secure = await httpsServer(echo);
    const hosts = [` HTTP://127.0.0.1:${named.port}/`, `localhost:${secure.port}`];
    const local = await home.yard.setSecret('LOCAL', { value: `local-${PART}`, hosts });
    onTestFinished(() => home.yard.removeSecret('LOCAL'));
    expect(local.hosts).toEqual([named, secure].map(({ port }) => `localhost:${port}`));
    for (const host of ['localhost', 'localhost:*'])
      await expect(home.yard.setSecret('WIDE', { value: VALUE, hosts: [host] })).rejects.toThrow('number of its port');

    const command = `get() { curl -s -H "X-Key: $LOCAL" "$@"; echo; }
      get 127.0.0.1:${named.port}; get localhost:${named.port}; get -H 'Host: b.test' localhost:${named.port}
      get localhost:${other.port}; get https://localhost:${secure.port}`;
    await (await open()).exec(command);
    expect(named.connections).toBe(0);
    const { stdout } = await (await home.rig({ host_ports: [named.port, other.port, secure.port] })).exec(command);
    const keys = [named, other, secure].map(({ requests }) => requests.map(({ headers }) => headers['x-key']));
    expect(keys).toEqual([[`local-${PART}`, `local-${PART}`], [local.placeholder], [`local-${PART}`]]);
    expect([stdout.split(local.placeholder).length, stdout.includes(PART)]).toEqual([5, false]);
  });

  test('is not sent to a server that cannot be verified, nor under another Host', async () => {
    const impostor = await httpsServer(echo, await makeAuthority({ name: 'Other' }));
    const site = await httpsServer(echo);
    const { stdout } = await (await open()).exec(
      `curl -sk -H "X-Key: $KEY" https://a.test:${impostor.port}; curl -sk -H "X-Key: $KEY" -H 'Host: b.test' https://a.test:${site.port}`,
    );
    expect(stdout).toMatch(/certificate cannot be verified.*refused/s);
    expect([impostor.requests, site.requests]).toEqual([[], []]);
  });

  test('is taken out of an echo that is cut up, compressed, encoded, or in a WebSocket', async () => {
    const site = await httpsServer(({ url, headers: { 'x-key': key } }, response) => {
      if (url === '/cut')
        return response.write(key.slice(0, 5), () => setTimeout(() => response.end(key.slice(5)), 150));
      if (url === '/gzip') return response.setHeader('content-encoding', 'gzip').end(gzipSync(key));
      if (url === '/zstd') return response.setHeader('content-encoding', 'zstd').end(key);
      response.writeHead(302, `was ${key}`, { location: `/?k=${encodeURIComponent(key)}` }).end();
    });
    new WebSocketServer({ server: site.server }).on(
      'connection',
      (socket, { headers }) => (socket.send(`${String(headers['x-key'])} ends in s`), socket.close()),
    );
    const { stdout } = await (await open()).exec(`
      get() { curl -s -H "X-Key: $KEY" "\${@:2}" https://a.test:${site.port}/$1; echo; }
      get cut; get gzip --compressed; get zstd; get away -i
      get ws -N -m 3 -H 'Connection: Upgrade' -H 'Upgrade: websocket' -H 'Sec-WebSocket-Version: 13' -H 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=='`);
    expect(stdout).toMatch(
      new RegExp(
        `^${placeholder}\n${placeholder}\n.*cannot be searched.*302 was ${placeholder}.*k=${placeholder}.*rigyard-place\\S+ ends in s`,
        's',
      ),
    );
    expect(stdout).not.toContain(PART);
  });

  test('is in no file of the home, and no error', async () => {
    const replies = [
      await home.http('PUT', '/v1/secrets/KEY', { body: { value: `${VALUE}\nmore`, hosts: ['a.test'] } }),
      await home.http('PUT', '/v1/secrets/KEY', { body: `{"value": x${PART}}` }),
      await home.http('PUT', '/v1/secrets/KEY', { body: `x${PART}` }),
    ];
    expect(replies.map(({ status, text }) => [status, text.includes(PART.slice(0, 6))])).toEqual(
      Array(3).fill([400, false]),
    );
    const files = readdirSync(home.folder, { withFileTypes: true }).filter((each) => each.isFile());
    expect(files.filter(({ name }) => readFileSync(join(home.folder, name)).includes(PART))).toEqual([]);
    expect(files.map(({ name }) => name)).toContain('events.db');
    expect(home.log).toMatch(/^rigyard: Listening[^\n]*\n$/);
  });

  test("belongs to its workspace, and is its admins' to change", async () => {
    const member = await home.principal({ name: 'ada', kind: 'person' });
    const stranger = await home.principal({ name: 'sam', kind: 'person', role: 'admin', workspace: 'other' });
    await expect(member.yard.setSecret('KEY', { value: 'other', hosts: ['b.test'] })).rejects.toMatchObject({
      code: 'forbidden',
    });
    await expect(stranger.yard.removeSecret('KEY', { workspace: 'default' })).rejects.toMatchObject({
      code: 'forbidden',
    });
    const site = await httpsServer(echo);
    await (await home.rig({ allow: ['a.test:*'] }, stranger.yard)).exec(
      `curl -s -H "X-Key: ${placeholder} $KEY" https://a.test:${site.port}`,
    );
    expect(site.requests[0].headers['x-key']).toBe(placeholder);
  });
});

test('in a virtual machine, a secret that is typed, changed and removed applies at once, and is never in the guest', async () => {
  const home = await freshHome(ON_QEMU + MAPPED, TRUSTING).start();
  const site = await httpsServer(echo);
  const rig = await home.rig({ allow: ['a.test:*'] });
  const terminal = onTerminal(home, ['secret', 'set', 'KEY', '--host', `a.test:${site.port}`]);
  await terminal.type('value of KEY', `${VALUE}\r`);
  expect([await terminal.status, terminal.screen.includes(PART)]).toEqual([0, false]);

  const url = `https://a.test:${site.port}`;
  await rig.exec(
    `echo $KEY >held; python3 -c "import urllib.request as u; u.urlopen(u.Request('${url}', headers={'X-Key': '$KEY'}))"`,
  );
  await rig.exec(`node -e "fetch('${url}', { headers: { 'X-Key': process.env.KEY } })"`);
  await home.yard.setSecret('KEY', { value: 'second', hosts: [`a.test:${site.port}`] });
  await rig.exec(`curl -H "X-Key: $(cat held)" ${url}`);
  const { placeholder } = await home.yard.removeSecret('KEY');
  await rig.exec(`curl -H "X-Key: $(cat held)$KEY" ${url}`);
  expect(site.requests.map(({ headers }) => headers['x-key'])).toEqual([VALUE, VALUE, 'second', placeholder]);
  expect(
    (
      await rig.exec(
        `grep -rlE '${PART.slice(0, 4)}[${PART[4]}]${PART.slice(5)}' /etc /root /workspace /usr/local /var/tmp /proc/*/environ`,
      )
    ).stdout,
  ).toBe('');
});
