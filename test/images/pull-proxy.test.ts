import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { pullRoute } from '../../src/adapters/custom-images/pull-proxy.js';
import { Skopeo } from '../../src/adapters/custom-images/skopeo.js';
import { httpServer, httpsServer } from '../support/outside.js';

const ADDRESSES = {
  'public.test': '203.0.113.1',
  'cdn.test': '203.0.113.2',
  'inside.test': '10.0.0.1',
  'store.test': '10.0.0.2',
  'metadata.test': '169.254.169.254',
  'local.test': '127.0.0.1',
};
const network = { resolve: async (host) => [ADDRESSES[host]], proxyFor: () => '', ownAddresses: () => [] };

// A route is only chosen here, and nothing is dialled.
test.each([
  ['public.test', 'cdn.test', true],
  ['public.test', 'store.test', false],
  ['public.test', '10.0.0.2', false],
  ['public.test', 'local.test', false],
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

test("a redirect is followed through the host's proxy, over TLS or not, unless it leads inside", async () => {
  const manifest = (_request, reply) =>
    reply.setHeader('content-type', 'application/vnd.oci.image.manifest.v1+json').end('{"schemaVersion":2}');
  const [plain, secure] = await Promise.all([httpServer(manifest), httpsServer(manifest)]);
  const hostProxy = await httpServer(manifest);
  hostProxy.server.on('connect', ({ url }, client) => {
    const onward = connect(Number(url.split(':')[1]), '127.0.0.1').on('error', () => {});
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(onward).pipe(client);
  });
  let location;
  const front = await httpServer(({ url }, reply) =>
    (url === '/v2/' ? reply : reply.writeHead(307, { location })).end(),
  );
  const registry = `127.0.0.1:${front.port}`;
  const proxyFor = (url) => (url.includes('cdn.test') ? `http://127.0.0.1:${hostProxy.port}` : '');
  const pullVia = async (address) => {
    location = address;
    const skopeo = new Skopeo(registry, undefined, { ...network, proxyFor });
    return String(await skopeo.manifest(`${registry}/app:1`, new AbortController().signal));
  };

  await expect(pullVia(`http://local.test:${plain.port}/`)).rejects.toThrow('an address that a pull may not reach');
  expect(plain.connections).toBe(0);
  for (const address of [`http://cdn.test:${plain.port}/`, `https://cdn.test:${secure.port}/`, 'http://cdn.test/layer'])
    expect(await pullVia(address)).toContain('schemaVersion');
  expect([plain, secure, hostProxy].map(({ requests }) => requests.map(({ url }) => url))).toEqual([
    ['/'],
    ['/'],
    ['http://cdn.test/layer'],
  ]);
});
