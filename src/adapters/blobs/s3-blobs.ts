import { buffer } from 'node:stream/consumers';
import type { BlobStore } from '../../events/store/store.js';
import { errnoOf } from '../../protocol/errors.js';
import { blobName, HASH, hashOf, verified } from './blob-name.js';
import { Bucket, type BucketOptions } from './s3-bucket.js';

/** Other programs name objects for their hashes too. Under this name, none is taken for a blob. */
const FOLDER = 'rigyard-blobs';
/** The most that S3 gives at once. */
const PAGE_KEYS = 1000;

/** One object for each blob. It rejects if the bucket cannot be listed. */
export async function s3Blobs(options: BucketOptions & { prefix: string }): Promise<BlobStore> {
  const bucket = new Bucket(options);
  const root = options.prefix ? `${options.prefix}/${FOLDER}/` : `${FOLDER}/`;
  const keyOf = (hash: string): string => root + blobName(hash);
  const page = (prefix: string, keys: number, token = '') =>
    bucket.ask((client) => client.listObjectsV2Query(bucket.name, prefix, token, '', keys, ''));

  async function* under(prefix: string): ReturnType<BlobStore['list']> {
    for (let token = ''; ; ) {
      const { objects, isTruncated, nextContinuationToken } = await page(prefix, PAGE_KEYS, token);
      for (const { name, size, lastModified } of objects) {
        const hash = name?.slice(-64) ?? '';
        if (HASH.test(hash) && name === keyOf(hash)) yield { hash, bytes: size, storedAt: lastModified.getTime() };
      }
      if (!isTruncated) return;
      // The client makes a number of a token that looks like one.
      token = `${nextContinuationToken}`;
    }
  }

  await page(root, 1);
  return {
    /** A blob that is there already is written all the same, which makes it fresh. */
    async put(bytes) {
      const hash = hashOf(bytes);
      const content = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      await bucket.ask((client) => client.putObject(bucket.name, keyOf(hash), content));
      return hash;
    },
    async get(hash) {
      const key = keyOf(hash);
      const bytes = await bucket.ask((client) =>
        client.getObject(bucket.name, key).then(buffer, (error: unknown) => {
          if (errnoOf(error) !== 'NoSuchKey') throw error;
          return undefined;
        }),
      );
      return verified(hash, bytes);
    },
    list: () => under(root),
    async remove(hash, storedAt) {
      // A listing, since HEAD gives the time in whole seconds only.
      for await (const blob of under(keyOf(hash))) {
        if (blob.storedAt <= storedAt) await bucket.ask((client) => client.removeObject(bucket.name, keyOf(hash)));
      }
    },
  };
}
