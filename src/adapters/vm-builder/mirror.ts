import { unescape } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext, rootCertificates } from 'node:tls';
import { messageOf, RigyardError } from '../../protocol/errors.js';
import { RegistryHttp } from '../custom-images/registry/http.js';
import { causeOf } from '../gate/dial.js';
import { readExtraCas } from '../gate/host-config.js';
import { THIS_HOST } from '../gate/routes.js';
import { aptProxies } from '../images/debian-mirror.js';

/** A file is held in memory, so that a download that breaks off can be tried again. */
const MAX_FILE_BYTES = 2 * 1024 ** 3;
const RETRY_MS = [250, 1000, 4000];

interface Archive {
  /** It ends with a slash, and has no credentials. */
  base: string;
  authorization: string | undefined;
  http: RegistryHttp;
}

function withoutLogin(url: URL): string {
  return url.origin + url.pathname;
}

/** Downloads from the archives of a `sources.list`, and from nowhere else. Whoever uses a file verifies it. */
export class Mirror {
  private constructor(private readonly archives: readonly Archive[]) {}

  static async of(sources: readonly string[]): Promise<Mirror> {
    const [cas, ofApt] = await Promise.all([readExtraCas({}), aptProxies()]);
    const context = createSecureContext({ ca: [...rootCertificates, ...cas] });
    const proxyFor = (url: string): string => THIS_HOST.proxyFor(url) || (ofApt[`${url.split(':')[0]}_proxy`] ?? '');
    const archives = sources.map((line): Archive => {
      const address = line.split(' ')[1] ?? '';
      const url = URL.parse(address.replace(/\/?$/, '/'));
      if (!url || !/^https?:$/.test(url.protocol)) {
        const fix = 'Set [images] mirror to an address that starts with http(s)://.';
        throw new RigyardError('unavailable', `A build in a virtual machine cannot use the mirror ${address}. ${fix}`);
      }
      const login = Buffer.from(`${unescape(url.username)}:${unescape(url.password)}`).toString('base64');
      return {
        base: withoutLogin(url),
        authorization: url.username ? `Basic ${login}` : undefined,
        // A mirror that is named with plain HTTP gets its login that way, as it would from apt.
        http: new RegistryHttp(url.host, { context, isInsecure: url.protocol === 'http:' }, { ...THIS_HOST, proxyFor }),
      };
    });
    return new Mirror(archives);
  }

  /** `address` is whole, or a path in the first archive. */
  async get(address: string, signal: AbortSignal = new AbortController().signal): Promise<Buffer> {
    const url = URL.parse(address, this.archives[0]?.base);
    const plain = url ? withoutLogin(url) : '';
    const archive = this.archives.find(({ base }) => plain.startsWith(base));
    if (!archive) throw new RigyardError('forbidden', 'The address is not on the mirror.');
    for (let tries = 0; ; tries++) {
      try {
        return await download(archive, new URL(plain), signal);
      } catch (error) {
        const waitMs = RETRY_MS[tries];
        if (error instanceof RigyardError || waitMs === undefined) {
          const why = error instanceof RigyardError ? messageOf(error) : `${causeOf(error)}.`;
          throw new RigyardError('unavailable', `${plain} could not be downloaded: ${why}`);
        }
        await sleep(waitMs, undefined, { signal });
      }
    }
  }
}

/** A `RigyardError` is final. After any other, a second try may work. */
async function download({ http, authorization }: Archive, url: URL, signal: AbortSignal): Promise<Buffer> {
  const reply = await http.get(url, { authorization, hasDigest: true, signal });
  const { statusCode = 0 } = reply;
  if (statusCode !== 200) {
    reply.destroy();
    if (statusCode >= 500) throw new Error(`the mirror answered ${statusCode}`);
    throw new RigyardError('not_found', `the mirror answered ${statusCode}.`);
  }
  const parts: Buffer[] = [];
  let bytes = 0;
  for await (const part of reply as AsyncIterable<Buffer>) {
    if ((bytes += part.length) > MAX_FILE_BYTES) throw new RigyardError('too_large', 'it is too large.');
    parts.push(part);
  }
  return Buffer.concat(parts);
}
