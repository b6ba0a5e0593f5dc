// A client for the pulling half of the OCI distribution API, with Docker's token scheme.
import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import type { Login } from '../../../actors/images/image-store.js';
import { errnoOf, forbidden, invalid, RigyardError } from '../../../protocol/errors.js';
import { tryJson } from '../../../protocol/json.js';
import { causeOf } from '../../gate/dial.js';
import { THIS_HOST } from '../../gate/routes.js';
import { type Get, RegistryHttp } from './http.js';
import type { HostNetwork } from './route.js';
import { readTrust, type Trust } from './trust.js';

/** The most that the distribution API asks a client to take for a manifest. It serves for tokens and settings too. */
export const DOCUMENT_BYTES = 4 * 1024 ** 2;
const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');
const tokenReply = z.object({ token: z.string().optional(), access_token: z.string().optional() });

export interface Blob {
  digest: string;
  size: number;
}

interface Access {
  registry: string;
  /** With its registry. A login has none. */
  repository?: string;
  login: Login | undefined;
  signal: AbortSignal;
  network?: HostNetwork;
  trust?: Trust;
}

/** The connection broke, or the registry had a fault of its own, so another try may work. */
export class PassingFault extends RigyardError {
  constructor(registry: string, cause: string) {
    super('unavailable', `${registry} could not be read.`, cause);
  }
}

async function* atMost(most: number, reply: IncomingMessage): AsyncGenerator<Buffer> {
  let total = 0;
  for await (const bytes of reply) {
    if ((total += bytes.length) > most)
      throw new RigyardError('too_large', 'The registry is sending more bytes than it should.');
    yield bytes;
  }
}

/** One repository of a registry, as one login or as no one. The logins of the host's own user are never used. */
export class Registry {
  private base: URL;
  private authorization: string | undefined;
  private readonly http: RegistryHttp;
  private readonly path: string | undefined;

  private constructor(
    private readonly access: Access,
    trust: Trust,
  ) {
    const host = access.registry === 'docker.io' ? 'registry-1.docker.io' : access.registry;
    this.base = new URL(`https://${host}/v2/`);
    this.http = new RegistryHttp(host, trust, access.network ?? THIS_HOST);
    this.path = access.repository?.slice(access.registry.length + 1);
  }

  /** Learns how the registry wants to be asked, and answers its challenge. */
  static async connect(access: Access): Promise<Registry> {
    const trust = access.trust ?? (await readTrust(access.registry));
    const registry = new Registry(access, trust);
    await registry.explained(() => registry.greet(trust));
    return registry;
  }

  static async checkLogin(access: Access): Promise<void> {
    try {
      const registry = await Registry.connect(access);
      (await registry.explained(() => registry.get('', access))).destroy();
    } catch (error) {
      if (!(error instanceof RigyardError && error.code === 'forbidden' && !error.guestText)) throw error;
      throw invalid(`${access.registry} refused that user name and password.`);
    }
  }

  /** `name` is a tag or a digest. */
  manifest(name: string): Promise<Buffer> {
    const options = { accept: MANIFEST_TYPES, signal: this.access.signal };
    return this.explained(async () =>
      buffer(atMost(DOCUMENT_BYTES, await this.get(`${this.path}/manifests/${name}`, options))),
    );
  }

  /** Writes a blob to that file, and checks it against its digest. */
  saveBlob(
    { digest, size }: Blob,
    file: string,
    progress: (bytes: number) => void,
    signal: AbortSignal,
  ): Promise<void> {
    return this.explained(async () => {
      const reply = await this.get(`${this.path}/blobs/${digest}`, { hasDigest: true, signal });
      const hash = createHash('sha256');
      let received = 0;
      async function* hashed(): AsyncGenerator<Buffer> {
        for await (const bytes of atMost(size, reply)) {
          hash.update(bytes);
          progress((received += bytes.length));
          yield bytes;
        }
      }
      await pipeline(hashed, createWriteStream(file, { highWaterMark: 1024 ** 2 }));
      if (`sha256:${hash.digest('hex')}` !== digest)
        throw new RigyardError('unavailable', `What ${this.access.registry} sent does not match its digest.`);
    });
  }

  private async greet({ isInsecure }: Trust): Promise<void> {
    const { signal } = this.access;
    const reply = await this.http.get(this.base, { signal }).catch((error: unknown) => {
      if (!isInsecure || error instanceof RigyardError) throw error;
      this.base = new URL(`http://${this.access.registry}/v2/`);
      return this.http.get(this.base, { signal });
    });
    await this.answerChallenge(reply.destroy(), signal);
  }

  private async get(path: string, options: Get): Promise<IncomingMessage> {
    const send = (): Promise<IncomingMessage> =>
      this.http.get(new URL(path, this.base), { ...options, authorization: this.authorization });
    const reply = await send();
    if (reply.statusCode !== 401) return this.accepted(reply);
    // A token lasts minutes, and a pull can take longer. Only the registry itself says where the login goes.
    reply.destroy();
    await this.answerChallenge((await this.http.get(this.base, options)).destroy(), options.signal);
    return this.accepted(await send());
  }

  private async answerChallenge({ headersDistinct }: IncomingMessage, signal: AbortSignal): Promise<void> {
    const { login } = this.access;
    const basic = login && `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
    const challenge = headersDistinct['www-authenticate']?.find((each) => /\bbearer\s/i.test(each)) ?? '';
    const parameter = (name: string): string | undefined =>
      new RegExp(`\\bbearer\\s.*?\\b${name}="?([^",]*)`, 'i').exec(challenge)?.[1];
    const realm = parameter('realm');
    if (!realm) return void (this.authorization = basic);

    const url = new URL(realm, this.base);
    const query = {
      account: login?.username,
      service: parameter('service'),
      scope: this.path && `repository:${this.path}:pull`,
    };
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.append(name, value);
    const reply = this.accepted(await this.http.get(url, { authorization: basic, signal }));
    const { data } = tokenReply.safeParse(tryJson(String(await buffer(atMost(DOCUMENT_BYTES, reply)))));
    const token = data?.token || data?.access_token;
    if (!token) throw new PassingFault(this.access.registry, 'its token service sent no token');
    this.authorization = `Bearer ${token}`;
  }

  /** No error holds any of the reply, which could echo a login. */
  private accepted(reply: IncomingMessage): IncomingMessage {
    const { statusCode } = reply;
    if (statusCode === 200) return reply;
    reply.destroy();
    const { registry, login } = this.access;
    const logIn = `add a login under Admin → Images, or with \`rigyard image login ${registry} --username NAME\``;
    if (statusCode === 429) {
      const fix = login ? 'Try again later' : `Try again later, or ${logIn}`;
      throw new RigyardError('unavailable', `${registry} refused the pull because of its rate limit. ${fix}.`);
    }
    if (statusCode === 401 || statusCode === 403) {
      const fix = login ? `It refused the login of ${login.username}` : `If it is private, ${logIn}`;
      throw forbidden(`${registry} does not have that image, or refuses access to it. ${fix}.`);
    }
    if (statusCode === 404 && this.path) throw new RigyardError('not_found', `${registry} has no such image or tag.`);
    throw new PassingFault(registry, `it answered with the status ${statusCode}`);
  }

  private async explained<Result>(work: () => Promise<Result>): Promise<Result> {
    const { registry, signal } = this.access;
    try {
      return await work();
    } catch (error) {
      signal.throwIfAborted();
      // A file that cannot be written is the host's fault, and has an explanation of its own.
      const isOurs = error instanceof RigyardError || errnoOf(error) === 'ENOSPC';
      throw isOurs ? error : new PassingFault(registry, causeOf(error));
    }
  }
}
