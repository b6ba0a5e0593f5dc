import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from 'minio';
import { removeTree } from '../../src/plugin/remove-tree.js';
import { CHECKOUT, makeFolder } from './folders.js';
import { eventually } from './home.js';
import { freePort } from './outside.js';

const BUCKET = 'recordings';

/**
 * A MinIO server with one empty bucket. `prefix` is a command that must exec the rest, such as `ip netns exec NAME`.
 * This process need not be able to reach `host`.
 */
export async function startS3({ host = '127.0.0.1', port = 0, prefix = [] as string[] } = {}) {
  const program = (await promisify(execFile)(join(CHECKOUT, 'scripts/s3-server'))).stdout.trim();
  const folder = makeFolder();
  const chosen = port || (await freePort());
  const endpoint = `http://${host}:${chosen}`;
  const accessKey = `key${randomBytes(6).toString('hex')}`;
  const secretKey = randomBytes(16).toString('hex');
  // MinIO takes a folder that it finds at its first start for a bucket.
  mkdirSync(join(folder, 'data', BUCKET), { recursive: true });

  const [command, ...args] = [...prefix, program, 'server', '--address', `${host}:${chosen}`, join(folder, 'data')];
  const server = spawn(command, args, {
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      MINIO_ROOT_USER: accessKey,
      MINIO_ROOT_PASSWORD: secretKey,
      MINIO_BROWSER: 'off',
      // Or it asks its makers for a later release.
      MINIO_UPDATE: 'off',
    },
  });
  const ended = once(server, 'close');
  let log = '';
  for (const output of [server.stdout, server.stderr]) output.on('data', (bytes) => (log += bytes));
  async function stop() {
    server.kill('SIGKILL');
    await ended;
    await removeTree(folder);
  }

  await eventually(() => log.includes('API: http') || server.exitCode !== null);
  if (server.exitCode !== null) {
    await stop();
    // Another process took the port first.
    if (port === 0 && log.includes('already in use')) return startS3({ host, prefix });
    throw new Error(`MinIO ended: ${log}`);
  }
  return {
    endpoint,
    bucket: BUCKET,
    /** For `settings.toml`. */
    settings: `\n[blobs]\nbucket = "${BUCKET}"\nendpoint = "${endpoint}"\nregion = "us-east-1"\n`,
    /** For a server's environment. */
    variables: { AWS_ACCESS_KEY_ID: accessKey, AWS_SECRET_ACCESS_KEY: secretKey, AWS_SESSION_TOKEN: '' },
    client: new Client({ endPoint: host, port: chosen, useSSL: false, region: 'us-east-1', accessKey, secretKey }),
    stop,
  };
}
