import { z } from 'zod';
import { flag } from '../../protocol/fields.js';

const text = z.string().trim();

export const s3Region = text.toLowerCase().regex(/^[a-z0-9][\w-]*$/, 'expected a region, such as eu-west-1');

export const s3Endpoint = text.transform((typed, context) => {
  const refuse = (message: string): never => {
    context.addIssue({ code: 'custom', message });
    return z.NEVER;
  };
  const url = URL.parse(typed.includes('://') ? typed : `https://${typed}`);
  if (!url || !/^https?:$/.test(url.protocol) || !/^(\[.+\]|[a-z0-9]([\w.-]*[a-z0-9.])?)$/.test(url.hostname))
    return refuse('expected an address such as https://s3.example.com or http://10.0.0.5:9000');
  if (url.username || url.password)
    return refuse('expected no credentials in it: they go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY');
  if (!/^\/*$/.test(url.pathname + url.search + url.hash))
    return refuse('expected an address with no path: that goes in `bucket` and `prefix`');
  return url.origin;
});

const bucket = text
  .toLowerCase()
  .overwrite((typed) => typed.replace(/^(s3:\/\/|arn:aws[\w-]*:s3:::)|\/+$/g, ''))
  .refine((name) => !name.includes('/'), {
    error: 'expected only its name: an address goes in `endpoint`, and a folder in `prefix`',
    abort: true,
  })
  .regex(
    /^(?!.*\.\.|.*\d\.\d+\.\d+\.\d)[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/,
    'expected 3 to 63 letters, digits, dots and dashes, with a letter or digit at each end',
  );

const prefix = text
  .overwrite((typed) => typed.split('/').filter(Boolean).join('/'))
  .refine(
    (path) => !/(^|\/)\.\.?(\/|$)|[\\:\p{Cc}]/u.test(path),
    'expected folders within the bucket, such as team/prod',
  )
  .refine((path) => Buffer.byteLength(path) <= 900, 'expected at most 900 bytes');

export const BLOBS_TABLE = z
  .strictObject({
    bucket: bucket.optional().describe('The S3 bucket that holds the recordings. Default: a folder in the home'),
    prefix: prefix.optional().describe('The folder in the bucket that holds the recordings'),
    endpoint: s3Endpoint
      .optional()
      .describe("The S3 server. Default: `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL`, or else Amazon's"),
    region: s3Region
      .optional()
      .describe("The bucket's region. Default: `AWS_REGION`, `AWS_DEFAULT_REGION`, or else what `endpoint` says"),
    path_style: flag
      .optional()
      .describe(
        'Whether a request names the bucket in its path, and not in its host name. Default: `true`, except for Amazon S3',
      ),
  })
  .refine((table) => table.bucket !== undefined || Object.keys(table).length === 0, {
    path: ['bucket'],
    error: 'required, since the rest of [blobs] is about it',
  });
