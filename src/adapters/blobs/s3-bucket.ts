import http from 'node:http';
import https from 'node:https';
import { setTimeout as delay } from 'node:timers/promises';
import { Client, S3Error } from 'minio';
import { Outage } from '../../events/store/store.js';
import { errnoOf, messageOf, RigyardError } from '../../protocol/errors.js';

const REQUEST_MS = 15_000;
const RETRY_WAITS_MS = [50, 400];

export interface BucketOptions {
  endpoint: URL;
  bucket: string;
  /** If undefined, the server is asked. */
  region: string | undefined;
  pathStyle: boolean;
  credentials: { accessKey: string; secretKey: string; sessionToken?: string };
  /** For one request, with all of its reply. */
  requestMs?: number;
}

const KEY_REFUSED = 'Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN.';
const NOT_S3 =
  "Check that [blobs] endpoint is the S3 API's own address, with the right scheme and port, and no bucket.";
const WRONG_REGION = 'Check [blobs] region and endpoint.';

/** By S3's error code. */
const FIXES: Partial<Record<string, string>> = {
  NoSuchBucket: 'The bucket does not exist. Create it, or correct [blobs] bucket.',
  InvalidAccessKeyId: KEY_REFUSED,
  SignatureDoesNotMatch: KEY_REFUSED,
  InvalidToken: KEY_REFUSED,
  InvalidTokenId: KEY_REFUSED,
  ExpiredToken: 'AWS_SESSION_TOKEN has expired. Start the server with new credentials.',
  AccessDenied: 'The key in AWS_ACCESS_KEY_ID must be allowed to list the bucket, and to get, put and delete objects.',
  RequestTimeTooSkewed: "Set this host's clock.",
  AuthorizationHeaderMalformed: WRONG_REGION,
  PermanentRedirect: WRONG_REGION,
  // To a listing, which the server took for the request of an object.
  NoSuchKey: NOT_S3,
  NotFound: NOT_S3,
};

/** The client has no deadline of its own, and leaves the body of a reply such as 503 unread. */
function transportOf({ request }: typeof http | typeof https, requestMs: number): Pick<typeof http, 'request'> {
  const bounded = (options: http.RequestOptions, answer: (reply: http.IncomingMessage) => void): http.ClientRequest => {
    let reached: http.IncomingMessage | undefined;
    const sent = request(options, (reply) => {
      const status = reply.statusCode ?? 0;
      const passing = (status >= 500 && status !== 501) || status === 408 || status === 429;
      if (passing) sent.destroy(Object.assign(new Error(`it answers with status ${status}`), { code: 'EBUSY' }));
      else answer((reached = reply));
    });
    const timer = setTimeout(() => {
      const late = Object.assign(new Error(`no answer in ${requestMs / 1000} s`), { code: 'ETIMEDOUT' });
      reached?.destroy(late);
      sent.destroy(late);
    }, requestMs);
    return sent.on('close', () => clearTimeout(timer));
  };
  return { request: bounded as typeof http.request };
}

/** An S3 client whose failures say what to do. They never carry the server's reply, which may quote the key. */
export class Bucket {
  readonly name: string;
  private readonly client: Client;
  private readonly place: string;

  constructor({ endpoint, bucket, region, pathStyle, credentials, requestMs = REQUEST_MS }: BucketOptions) {
    const useSSL = endpoint.protocol === 'https:';
    this.name = bucket;
    this.place = `${bucket} at ${endpoint.origin}`;
    this.client = new Client({
      endPoint: endpoint.hostname.replace(/^\[(.*)\]$/, '$1'),
      port: Number(endpoint.port),
      useSSL,
      pathStyle,
      ...(region && { region }),
      ...credentials,
      transport: transportOf(useSSL ? https : http, requestMs),
      // Its own retries write to the console.
      retryOptions: { disableRetry: true },
    });
  }

  /** The work may be done more than once: a connection that was kept open can break, and S3 sheds load. */
  async ask<T>(work: (client: Client) => Promise<T>): Promise<T> {
    for (let tries = 0; ; tries++) {
      try {
        return await work(this.client);
      } catch (error) {
        const wait = RETRY_WAITS_MS[tries];
        if (wait === undefined || !/^(ECONNRESET|EPIPE|EBUSY)$/.test(errnoOf(error) ?? '')) throw this.explain(error);
        await delay(wait);
      }
    }
  }

  private explain(error: unknown): RigyardError {
    const code = errnoOf(error);
    const refusal = (why: string): RigyardError =>
      new RigyardError('unavailable', `The S3 bucket ${this.place} cannot be used${why}`);
    if (error instanceof S3Error && code) return refusal(` (${code}). ${FIXES[code] ?? ''}`.trimEnd());
    if (code === undefined || code === 'EPROTO' || code.startsWith('HPE_'))
      return refusal(`: the reply is not that of S3. ${NOT_S3}`);
    if (/CERT|SIGNATURE/.test(code))
      return refusal(
        `: its certificate is refused (${code}). To trust a private CA, set NODE_EXTRA_CA_CERTS before you start the server.`,
      );
    return new Outage(`The S3 bucket ${this.place} cannot be reached: ${messageOf(error) || code}.`);
  }
}
