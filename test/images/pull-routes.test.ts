import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { digestOf, download } from '../../src/adapters/custom-images/download.js';
import { Registry } from '../../src/adapters/custom-images/registry/registry.js';
import { pullRoute } from '../../src/adapters/custom-images/registry/route.js';
import { readTrust } from '../../src/adapters/custom-images/registry/trust.js';
import { scratch } from '../support/folders.js';
import { ARCH } from '../support/image-registry.js';
import { CA_FILE, httpServer, httpsServer } from '../support/outside.js';

const ADDRESSES = {
  'public.test': '203.0.113.1',
  'cdn.test': '203.0.113.2',
  'inside.test': '10.0.0.1',
  'store.test': '10.0.0.2',
  'metadata.test': '169.254.169.254',
  'local.test': '127.0.0.1',
  localhost: '127.0.0.1',
};
const network = {
  resolve: async (host) => (ADDRESSES[host] ? [ADDRESSES[host]] : Promise.reject(new Error('unknown'))),
  proxyFor: () => '',
  ownAddresses: () => [],
};

// A route is only chosen here, and nothing is dialled.
test.each([
  ['public.test', 'cdn.test', true],
  ['public.test', 'store.test', false],
  ['public.test', '10.0.0.2', false],
  ['public.test', 'local.test', false],
  ['public.test', 'localhost', false],
  ['public.test', '127.0.0.1', false],
  ['public.test', '::1', false],
  ['public.test', '0.0.0.0', false],
  ['known-to-the-proxy.test', 'store.test', false],
  ['inside.test', 'localhost', false],
  ['localhost', 'local.test', true],
  ['inside.test', 'inside.test', true],
  ['inside.test', 'store.test', true],
  ['inside.test', 'cdn.test', true],
  ['inside.test', 'local.test', false],
  ['inside.test', 'metadata.test', false],
  ['inside.test', 'fd00:ec2::254', false],
  ['metadata.test', 'metadata.test', false],
  ['local.test', 'local.test', true],
])('a registry leads a pull only where it may: from %s to %s, %s', async (registry, host, isAllowed) => {
  const route = await pullRoute({ host: registry, port: 443 }, { host, port: 443 }, network);
  expect(route).toEqual(isAllowed ? { addresses: [ADDRESSES[host]] } : undefined);
});

const signal = new AbortController().signal;
const LOGIN = { username: 'ann', password: 'sesame' };

/** A registry with a public name, which the host's proxy leads to a server on loopback. */
async function behindProxy(handler, settings = { 'certs.d/public.test/ca.crt': readFileSync(CA_FILE, 'utf8') }) {
  const server = await httpsServer(handler);
  const proxy = await httpServer(handler);
  proxy.server.on('connect', (_request, client) => {
    const onward = connect(server.port, '127.0.0.1').on('error', () => {});
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(onward).pipe(client);
  });
  const access = {
    registry: 'public.test',
    repository: 'public.test/app',
    login: LOGIN,
    signal,
    network: { ...network, proxyFor: () => `http://127.0.0.1:${proxy.port}` },
    trust: await readTrust('public.test', [scratch(settings)]),
  };
  return { server, proxy, access };
}

test('a redirect is followed without the login, unless it leads inside or out of TLS', async () => {
  const inside = await httpServer();
  let location;
  const { server, access } = await behindProxy(({ url }, reply) =>
    url.includes('/manifests/') ? reply.writeHead(307, { location }).end() : reply.end('moved'),
  );
  const registry = await Registry.connect(access);
  for (const host of ['localhost', 'LOCALHOST.', '127.0.0.1', '127.1', '[::ffff:127.0.0.1]', 'local.test']) {
    location = `https://${host}:${inside.port}/`;
    await expect(registry.manifest('1')).rejects.toThrow('an address that a pull may not reach');
  }
  expect(inside.connections).toBe(0);
  location = 'http://cdn.test/plain';
  await expect(registry.manifest('1')).rejects.toThrow('not HTTPS');
  location = 'https://cdn.test/moved';
  expect(String(await registry.manifest('1'))).toBe('moved');
  expect(server.requests.slice(-2).map(({ headers }) => [headers.host, headers.authorization])).toEqual([
    ['public.test', `Basic ${btoa('ann:sesame')}`],
    ['cdn.test', undefined],
  ]);
});

test('a token service gets the login over TLS only, and never on loopback', async () => {
  const inside = await httpServer();
  let realm;
  const { access, proxy } = await behindProxy((_request, reply) =>
    reply.writeHead(401, { 'www-authenticate': `Bearer service="a",realm="${realm}"` }).end(),
  );
  realm = 'http://cdn.test/token';
  await expect(Registry.checkLogin(access)).rejects.toThrow('not HTTPS');
  realm = `https://localhost:${inside.port}/token`;
  await expect(Registry.checkLogin(access)).rejects.toThrow('may not reach');
  expect([inside.connections, proxy.requests]).toEqual([0, []]);
});

test("a registry's certificate is verified, unless the host's settings say that it is insecure", async () => {
  const connectWith = async (settings) => Registry.connect((await behindProxy(undefined, settings)).access);
  const listing = (name) => ({ 'registries.conf': `[[registry]]\r\nlocation = "${name}"\r\ninsecure = true\r\n` });
  await expect(connectWith(listing('other.test'))).rejects.toMatchObject({
    guestText: expect.stringContaining('certificate'),
  });
  expect(String(await (await connectWith(listing('public.test'))).manifest('1'))).toBe('hello /v2/app/manifests/1');
});

test('a pull outlasts its token and a broken connection, and takes no more than its manifest lists', async () => {
  const blobs = [JSON.stringify({ os: 'linux', architecture: ARCH }), 'a layer'].map((text) => Buffer.from(text));
  const [config, layer] = blobs.map((bytes) => ({ digest: digestOf(bytes), size: bytes.length }));
  const manifest = Buffer.from(JSON.stringify({ config, layers: [layer, layer] }));
  let token = 'first';
  let layers = ['a l', 'a layer'];
  const { access, server } = await behindProxy(({ url, headers }, reply) => {
    if (url.startsWith('/token')) return reply.end(JSON.stringify({ access_token: token }));
    if (url.startsWith('http://cdn.test/')) {
      const text = layers.shift();
      reply.writeHead(200, { 'content-length': Math.max(text.length, layer.size) });
      return reply.write(text, () => reply.socket?.end());
    }
    if (headers.authorization !== `Bearer ${token}`)
      return reply.writeHead(401, { 'www-authenticate': 'Bearer realm="https://auth.test/token",service="hub"' }).end();
    if (url.endsWith(layer.digest)) return reply.writeHead(302, { location: 'http://cdn.test/layer' }).end();
    token = 'second';
    reply.end(url.includes('/manifests/') ? manifest : blobs[0]);
  });
  const pull = async () => download(await Registry.connect(access), digestOf(manifest), scratch(), () => {}, signal);
  expect((await pull()).layers).toHaveLength(2);
  expect(server.requests[1].url).toBe('/token?account=ann&service=hub&scope=repository%3Aapp%3Apull');
  layers = ['a layer, and then more'];
  await expect(pull()).rejects.toThrow('more bytes than it should');
});
