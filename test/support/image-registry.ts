import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { afterAll, beforeAll } from 'vitest';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { makeFolder } from './folders.js';
import { eventually } from './home.js';

export const LOGIN = { username: 'team', password: 'open sesame' };
const HTPASSWD = 'team:$2y$04$abcdefghijklmnopqrstuu/LVz6MZlItEy42I2juLihZ66HnQx/cy\n';
const OCI = 'application/vnd.oci.image';
export const ARCH = process.arch === 'x64' ? 'amd64' : process.arch;

export const digestOf = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

/** A tar. An entry is a file's content, or a header, which may hold `content`. */
export function layer(entries: Record<string, unknown> | [string, unknown][]) {
  const tar = pack();
  for (const [name, given] of Array.isArray(entries) ? entries : Object.entries(entries)) {
    const { content, ...header } = typeof given === 'string' || Buffer.isBuffer(given) ? { content: given } : given;
    tar.entry({ name, mtime: new Date(0), ...header }, content);
  }
  tar.finalize();
  return buffer(tar);
}

export const link = (linkname) => ({ type: 'symlink', linkname });
export const program = (content) => ({ mode: 0o755, content });

/** Debian's `docker-registry`, on loopback, for all the tests of a suite. */
export function sharedRegistry({ closed = false } = {}) {
  let child;
  const headers = { authorization: `Basic ${btoa(`${LOGIN.username}:${LOGIN.password}`)}` };
  const send = async (method, path, body?, type = 'application/octet-stream') => {
    const url = new URL(path, `http://${registry.host}/v2/`);
    const response = await fetch(url, { method, body, headers: { ...headers, 'content-type': type } });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response;
  };
  const upload = async (name, mediaType, bytes) => {
    const place = (await send('POST', `${name}/blobs/uploads/`)).headers.get('location');
    await send('PUT', `${place}&digest=${digestOf(bytes)}`, bytes);
    return { mediaType, digest: digestOf(bytes), size: bytes.length };
  };
  const publish = async (reference, content) => {
    const [name, tag = 'latest'] = reference.split(':');
    const bytes = JSON.stringify({ schemaVersion: 2, ...content });
    await send('PUT', `${name}/manifests/${tag}`, bytes, content.mediaType);
    const descriptor = { mediaType: content.mediaType, digest: digestOf(bytes), size: bytes.length };
    return { name: `${registry.host}/${name}:${tag}`, digest: descriptor.digest, descriptor, layers: content.layers };
  };

  const registry = {
    host: '',
    folder: '',
    fileOf: (digest) =>
      join(registry.folder, 'docker/registry/v2/blobs/sha256', digest.slice(7, 9), digest.slice(7), 'data'),
    async push(
      reference,
      tars,
      { architecture = ARCH, compress = (tar) => gzipSync(tar, { level: 1 }), ...config } = {},
    ) {
      const [name] = reference.split(':');
      const rootfs = { type: 'layers', diff_ids: tars.map(digestOf) };
      const settings = Buffer.from(JSON.stringify({ os: 'linux', architecture, config, rootfs }));
      return publish(reference, {
        mediaType: `${OCI}.manifest.v1+json`,
        config: await upload(name, `${OCI}.config.v1+json`, settings),
        layers: await Promise.all(tars.map((tar) => upload(name, `${OCI}.layer.v1.tar+gzip`, compress(tar)))),
      });
    },
    /** One name for the builds of several processors. */
    pushIndex: (reference, builds) =>
      publish(reference, {
        mediaType: `${OCI}.index.v1+json`,
        manifests: Object.entries(builds).map(([architecture, { descriptor }]) => ({
          ...descriptor,
          platform: { os: 'linux', architecture },
        })),
      }),
  };

  beforeAll(async () => {
    const folder = (registry.folder = makeFolder());
    writeFileSync(join(folder, 'users'), HTPASSWD);
    const settings = {
      version: '0.1',
      log: { accesslog: { disabled: true } },
      storage: { filesystem: { rootdirectory: folder } },
      http: { addr: '127.0.0.1:0' },
      ...(closed && { auth: { htpasswd: { realm: 'test', path: join(folder, 'users') } } }),
    };
    writeFileSync(join(folder, 'settings.yml'), JSON.stringify(settings));
    child = spawn('docker-registry', ['serve', join(folder, 'settings.yml')], { stdio: ['ignore', 'ignore', 'pipe'] });
    let said = '';
    child.stderr.on('data', (bytes) => (said += registry.host ? '' : bytes));
    registry.host = await eventually(() => /listening on (127\.0\.0\.1:\d+)/.exec(said)?.[1]);
  });
  afterAll(async () => {
    if (child?.kill()) await once(child, 'exit');
    await removeTree(registry.folder);
  });
  return registry;
}
