import type { z } from 'zod';
import { folderBlobs } from '../adapters/blobs/folder-blobs.js';
import type { BucketOptions } from '../adapters/blobs/s3-bucket.js';
import { SnapshotTransit } from '../adapters/machines/snapshot-transit.js';
import type { BlobStore } from '../events/store/store.js';
import { inHome, type Places } from '../home/places.js';
import { s3Endpoint, s3Region } from '../home/settings/blob-settings.js';
import type { Settings } from '../home/settings/settings.js';
import { invalid, parseInput } from '../protocol/errors.js';

function firstSet(env: NodeJS.ProcessEnv, names: string[], schema: z.ZodType<string>): string | undefined {
  const name = names.find((each) => env[each]?.trim());
  return name && parseInput(schema, env[name], [name]);
}

function credentialsOf(env: NodeJS.ProcessEnv): BucketOptions['credentials'] {
  const required = (name: string): string => {
    const value = env[name]?.trim();
    if (value) return value;
    throw invalid(`[blobs] names a bucket, and ${name} is not set. Set it where the server starts.`);
  };
  const sessionToken = env.AWS_SESSION_TOKEN?.trim() || undefined;
  return { accessKey: required('AWS_ACCESS_KEY_ID'), secretKey: required('AWS_SECRET_ACCESS_KEY'), sessionToken };
}

function amazonEndpoint(region: string | undefined): string {
  if (region === undefined)
    throw invalid('[blobs] needs `region` for a bucket at Amazon, or `endpoint` for any other S3 server.');
  return `https://s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
}

/** `shared` says that every server reads the same ones. */
export async function openBlobs(
  places: Places,
  table: Settings['blobs'],
  env = process.env,
): Promise<BlobStore & { shared: boolean }> {
  const { bucket, prefix = '' } = table;
  if (bucket === undefined) return { ...folderBlobs(inHome(places, 'blobs')), shared: false };
  const credentials = credentialsOf(env);
  const region = table.region ?? firstSet(env, ['AWS_REGION', 'AWS_DEFAULT_REGION'], s3Region);
  const endpoint = new URL(
    table.endpoint ?? firstSet(env, ['AWS_ENDPOINT_URL_S3', 'AWS_ENDPOINT_URL'], s3Endpoint) ?? amazonEndpoint(region),
  );
  const pathStyle = table.path_style ?? !/\.amazonaws\.com(\.cn)?$/.test(endpoint.hostname);
  const { s3Blobs } = await import('../adapters/blobs/s3-blobs.js');
  return { ...(await s3Blobs({ endpoint, bucket, prefix, region, pathStyle, credentials })), shared: true };
}

/** Each host's outbox is a folder of the bucket beside the recordings, so that their retention never counts it. */
export function carrierOf(places: Places, table: Settings['blobs'], host: string): SnapshotTransit {
  const outboxOf = (owner: string): Promise<BlobStore> =>
    openBlobs(places, { ...table, prefix: [table.prefix, 'rigyard-moves', owner].filter(Boolean).join('/') });
  return new SnapshotTransit(inHome(places, 'snapshots'), host, outboxOf);
}
