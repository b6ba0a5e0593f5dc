import { unescape } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import type { NetworkTenant } from '../../actors/egress/network.js';
import type { Target } from '../../protocol/egress.js';
import { repositoryPath } from '../../protocol/repository.js';
import { causeOf } from '../gate/dial.js';
import { echoesOf, scrubReply } from '../gate/secrets.js';
import {
  type Body,
  type Handler,
  type Headers,
  type Reply,
  type Request,
  textReply,
  valuesOf,
  without,
} from '../relay/exchange.js';
import { parsePush, type Push, rejectedRefs, rejection } from './receive-pack.js';
import { forgeAt, type GitCredential, type RigCredentials } from './rig-credentials.js';

/** The only requests that get a credential. */
const OPERATION =
  /^(?:GET (\S+)\/info\/refs\?service=git-(upload|receive)-pack|POST (\S+)\/git-(upload|receive)-pack)$/;
const MAX_REPORT_BYTES = 4 * 1024 * 1024;
const RETRY_MS = 1000;

interface GitContext {
  tenant: NetworkTenant;
  credentials: RigCredentials;
  target: Target;
  secure: boolean;
}

/** Reads a body until `enough` says so or it ends. Gives what was read, and the body whole again. */
async function peek(body: Body, enough: (head: Buffer) => boolean): Promise<{ head: Buffer; body: Body }> {
  const pieces = (async function* () {
    yield* body;
  })();
  let head = Buffer.alloc(0);
  while (!enough(head)) {
    const { done, value } = await pieces.next();
    if (done) break;
    head = Buffer.concat([head, value]);
  }
  async function* whole(): AsyncGenerator<Buffer> {
    yield head;
    yield* pieces;
  }
  return { head, body: whole() };
}

/** Sends a request with the credential, and keeps that out of the reply. */
function signed(next: Handler, credential: GitCredential | undefined, write: boolean): Handler {
  if (!credential) return next;
  return async (request) => {
    const made = await credential.fetch(write).catch((error: unknown) => causeOf(error));
    if (typeof made === 'string') return textReply(502, `There is no credential for this repository: ${made}.`);
    const basic = Buffer.from(`${made.username}:${made.token}`).toString('base64');
    const kept = without(request.headers, 'authorization', 'accept-encoding', 'upgrade');
    const send = (): Promise<Reply> => next({ ...request, headers: [...kept, ['Authorization', `Basic ${basic}`]] });
    let reply = await send();
    // Git begins with a GET, which has no body and so can be sent again.
    while (reply.status === 401 && request.method === 'GET' && Date.now() < (made.settlesAt ?? 0)) {
      for await (const _ of reply.body);
      await sleep(RETRY_MS, undefined, { signal: request.signal });
      reply = await send();
    }
    if (reply.status === 401) {
      credential.forget();
      // Passed on, this would make git prompt for a password.
      return textReply(
        403,
        `The forge did not accept the credential (${credential.whose.kind}) of ${credential.whose.person}.`,
      );
    }
    // A session's cookie would be a credential in the guest.
    const headers = without(reply.headers, 'set-cookie');
    return scrubReply({ ...reply, headers }, [...echoesOf(made.token, 'hidden'), [basic, 'hidden']]);
  };
}

async function guardPush(
  context: GitContext,
  { repository, credential }: { repository: string; credential: GitCredential | undefined },
  request: Request,
  send: Handler,
): Promise<Reply> {
  const { tenant } = context;
  let push: Push | undefined;
  let body: Body;
  try {
    if (valuesOf(request.headers, 'content-encoding').length > 0) throw new Error('it is compressed');
    ({ body } = await peek(request.body, (head) => (push = parsePush(head)) !== undefined));
    if (!push) throw new Error('it broke off');
  } catch (error) {
    return textReply(400, `The gate cannot read this push: ${causeOf(error)}.`);
  }
  const { updates } = push;
  // Git tries an empty push before a large one.
  if (updates.length === 0) return send({ ...request, body });

  const refs = updates.map((update) => ({ repository, ...update, credential: credential?.whose ?? null }));
  const refusal = await tenant.startPush(refs, request.signal);
  if (refusal !== undefined) {
    // Git reads no report until it has sent all.
    for await (const _ of body);
    const headers: Headers = [['Content-Type', 'application/x-git-receive-pack-result']];
    return { status: 200, headers, body: [rejection(push, refusal)] };
  }
  const reply = await send({ ...request, headers: without(request.headers, 'accept-encoding'), body });
  // The report is held until it is recorded, so that the events come before the outcome of the command.
  const report = await peek(reply.body, (head) => head.length > MAX_REPORT_BYTES);
  const rejected = reply.status === 200 ? [...rejectedRefs(push, report.head)] : refs.map(({ ref }) => ref);
  await tenant.send({ type: 'FinishPush', refs, rejected });
  return { ...reply, body: report.body };
}

/** Adds a credential to git's requests for the rig's own repositories, and lets the rig rule on every push. */
export function withGit(context: GitContext, next: Handler): Handler {
  const { tenant, credentials, target, secure } = context;
  return async (request) => {
    const [, refsPath, refsService, postPath, postService] = OPERATION.exec(`${request.method} ${request.url}`) ?? [];
    const path = repositoryPath(refsPath ?? postPath ?? '');
    // Without a credential too, and however it is spelled, since a forge may read it more loosely than this does.
    const writes = path ? (refsService ?? postService) === 'receive' : /git-receive-pack/i.test(unescape(request.url));
    if (!writes && path === undefined) return next(request);

    const credential = secure && path ? credentials.find(target, path, await tenant.reach()) : undefined;
    if (writes && request.method !== 'GET') {
      const repository = `${secure ? 'https' : 'http'}://${secure ? forgeAt(target) : `${target.host}:${target.port}`}/${path ?? '(unreadable)'}`;
      return guardPush(context, { repository, credential }, request, signed(next, credential, true));
    }
    const ban = writes && path && tenant.pushBan();
    if (ban) return textReply(403, ban);
    return signed(next, credential, writes)(request);
  };
}
