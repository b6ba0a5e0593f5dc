import { unescape } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import { goneError } from '../../actors/access/permissions.js';
import { askAndWait } from '../../actors/asks/asking.js';
import type { NetworkRig } from '../../actors/egress/network.js';
import { record, refuse } from '../../actors/rig/decision.js';
import { isLive } from '../../actors/rig/rig.js';
import { isAgentsRig } from '../../actors/snapshots/heritage.js';
import type { RigEvent, RigEventData } from '../../events/streams.js';
import { APPROVAL_ANSWERS, type Question } from '../../protocol/asks.js';
import type { Target } from '../../protocol/egress.js';
import { SYSTEM } from '../../protocol/principal.js';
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
import { parsePush, type Push, type RefUpdate, rejectedRefs, rejection } from './receive-pack.js';
import { forgeAt, type GitCredential, type RigCredentials } from './rig-credentials.js';

/** The only requests that get a credential. */
const OPERATION =
  /^(?:GET (\S+)\/info\/refs\?service=git-(upload|receive)-pack|POST (\S+)\/git-(upload|receive)-pack)$/;
const MAX_REPORT_BYTES = 4 * 1024 * 1024;
const NAMED_REFS = 8;
const RETRY_MS = 1000;
const AGENTS_CANNOT =
  'A rig that an agent opened, or a copy of one, can fetch, but not push. Use carry_back, and let the person push.';

interface GitContext {
  tenant: NetworkRig;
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

function askForPush({ tenant }: GitContext, repository: string, updates: readonly RefUpdate[]): Question {
  const { openedBy, changedBy, spec } = tenant.mailbox.rig;
  const short = (id: string): string => (/^0+$/.test(id) ? 'nothing' : id.slice(0, 12));
  const changes = updates
    .slice(0, NAMED_REFS)
    .map(({ ref, old_commit, new_commit }) => `${ref.slice(0, 100)} from ${short(old_commit)} to ${short(new_commit)}`);
  const more = updates.length > NAMED_REFS ? ` and ${updates.length - NAMED_REFS} more refs` : '';
  return {
    topic: 'push',
    question: `May the rig push to ${repository}, and move ${changes.join(', ')}${more}?`,
    reason: `${changedBy.map(({ name }) => name).join(', ')} changed this rig${spec.origin ? ' or one that it was copied from' : ''}, and it would push with your access.`,
    choices: [...APPROVAL_ANSWERS],
    allow: [],
    person: openedBy.name,
  };
}

async function guardPush(
  context: GitContext,
  { repository, credential }: { repository: string; credential: GitCredential | undefined },
  request: Request,
  send: Handler,
): Promise<Reply> {
  const { mailbox } = context.tenant;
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

  const note = (eventOf: (data: RigEventData<'GitPushed'>) => RigEvent): Promise<unknown> => {
    const events = updates.map((update) => eventOf({ repository, ...update, credential: credential?.whose ?? null }));
    return mailbox.amend((rig) => (isLive(rig.state) ? record(SYSTEM, ...events) : refuse(goneError(rig))));
  };
  const { openedBy, changedBy } = mailbox.rig;
  const byAgent = isAgentsRig(mailbox.rig);
  const question = askForPush(context, repository, updates);
  if (
    byAgent ||
    (changedBy.length > 0 && (await askAndWait(mailbox, SYSTEM, question, request.signal)).answer !== 'yes')
  ) {
    await note((data) => ({
      type: 'GitPushRefused',
      data: { ...data, reason: byAgent ? 'opened_by_agent' : 'not_approved' },
    }));
    // Git reads no report until it has sent all.
    for await (const _ of body);
    const headers: Headers = [['Content-Type', 'application/x-git-receive-pack-result']];
    return {
      status: 200,
      headers,
      body: [rejection(push, byAgent ? AGENTS_CANNOT : `${openedBy.name} did not approve`)],
    };
  }

  await note((data) => ({ type: 'GitPushStarted', data }));
  const reply = await send({ ...request, headers: without(request.headers, 'accept-encoding'), body });
  // The report is held until it is recorded, so that the events come before the outcome of the command.
  const report = await peek(reply.body, (head) => head.length > MAX_REPORT_BYTES);
  const rejected = rejectedRefs(push, report.head);
  await note((data) =>
    reply.status !== 200 || rejected.has(data.ref)
      ? { type: 'GitPushRefused', data: { ...data, reason: 'forge' } }
      : { type: 'GitPushed', data },
  );
  return { ...reply, body: report.body };
}

/** Adds a credential to git's requests for the rig's own repositories, and holds every push to the rules for pushing. */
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
    if (writes && path && isAgentsRig(tenant.mailbox.rig)) return textReply(403, AGENTS_CANNOT);
    return signed(next, credential, writes)(request);
  };
}
