import { aptProxies, aptSources } from '../../src/adapters/images/debian-mirror.js';

/** On QEMU's own network, inside the emulated host. */
const RELAY = '10.0.2.100';

/** The one way out of a host that needs Debian's packages: to the mirror of this machine's apt, or to its proxy. */
export async function wayToMirror() {
  const [source] = await aptSources(undefined);
  const mirror = new URL(source.split(' ')[1]);
  const proxyVariable = `${mirror.protocol.slice(0, -1)}_proxy`;
  const proxy = (await aptProxies())[proxyVariable] ?? process.env[proxyVariable];
  const next = new URL(proxy || mirror);
  const port = next.port || (next.protocol === 'https:' ? 443 : 80);
  const target = `${next.hostname}:${port}`;
  if (proxy) next.hostname = RELAY;
  return {
    url: mirror.href,
    qemuOption: `guestfwd=tcp:${RELAY}:${port}-cmd:socat - TCP:${target}`,
    hostsLine: `${RELAY} ${mirror.hostname}\n`,
    variables: proxy ? [`${proxyVariable}=${next.href}`] : [],
  };
}
