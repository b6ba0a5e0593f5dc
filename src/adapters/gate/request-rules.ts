import type { NetworkTenant } from '../../actors/egress/network.js';
import { AbortScope } from '../../protocol/abort.js';
import type { Refusal, Target } from '../../protocol/egress.js';
import {
  isForRequests,
  MAX_PATH_CHARS,
  partsOf,
  ruleAllowsRequest,
  ruleForRequest,
} from '../../protocol/rule-matching.js';
import type { Handler, Reply, Request } from '../relay/exchange.js';
import type { Asker } from './asker.js';
import { type ReadRequest, readRequest } from './read-request.js';
import type { Reviews } from './reviews.js';

const MAX_METHOD_CHARS = 40;

/** One connection to a host whose rules name methods or paths. */
export interface RuledConnection {
  tenant: Pick<NetworkTenant, 'count' | 'mask'>;
  target: Target;
  secure: boolean;
  /** What a rule would call the host. */
  hosts: string | null;
  reviews: Reviews;
  /** The rules that apply to the host at this moment. */
  rules(): Promise<string[]>;
  used: Set<string>;
  asker(): Asker | undefined;
  /** Records the refusal, and gives what to tell the client. */
  refuse(refusal: Refusal): Reply;
}

/** What to send, or else why not. A rule that names no path lets the path pass as it was sent. */
function judge(
  rules: readonly string[],
  sent: Request,
  read: ReadRequest,
): { rule: string; request: Request } | Refusal['reason'] {
  const whole = rules.find((rule) => !isForRequests(rule));
  if (whole) return { rule: whole, request: sent };
  if (read.isDisguised) return 'ambiguous';
  const anyPath = rules.find((rule) => ruleAllowsRequest(rule, sent.method, undefined));
  if (anyPath) return { rule: anyPath, request: sent };
  const rule = rules.find((each) => ruleAllowsRequest(each, sent.method, read.path));
  if (rule) return { rule, request: read.request };
  const dependsOnPath = rules.some((each) => partsOf(each).methods?.includes(sent.method) ?? true);
  return read.path === undefined && dependsOnPath ? 'ambiguous' : 'not_allowed';
}

/** Lets a request pass only if a rule or a person allows it, and records each. */
export function withRules(connection: RuledConnection, next: Handler): Handler {
  const { tenant, target, secure, hosts, reviews, used } = connection;
  // Masked first, since a secret that is cut in two is no longer recognised.
  const shown = (text: string, most = MAX_PATH_CHARS): string => {
    const masked = tenant.mask(text);
    return masked.length > most ? `${masked.slice(0, most)}…` : masked;
  };

  return async (sent) => {
    const read = readRequest(sent);
    const logged = { ...target, method: shown(sent.method, MAX_METHOD_CHARS), path: shown(read.sentPath) };
    const attempt = (): Promise<Request | Refusal['reason']> =>
      reviews.steadily(
        () => connection.rules(),
        (rules) => {
          const verdict = judge(rules, sent, read);
          if (typeof verdict === 'string') return verdict;
          used.add(verdict.rule);
          return verdict.request;
        },
      );
    // A rule is stored as it is, so none is offered for a path that holds a secret.
    const ruleFor = (): string | null =>
      hosts && logged.path === read.sentPath && read.path === tenant.mask(read.path ?? '')
        ? ruleForRequest(hosts, sent.method, read.path)
        : null;

    let outcome = await attempt();
    const asker = outcome === 'not_allowed' ? connection.asker() : undefined;
    if (asker) {
      using waiting = new AbortScope(sent.signal);
      const url = `${secure ? 'https' : 'http'}://${target.host}:${target.port}${shown(read.sentPath + read.query)}`;
      let isApproved = false;
      const wait = asker
        .forRequest(`${logged.method} ${url}`, ruleFor(), waiting.signal)
        .then((yes) => (isApproved = yes));
      const passing = async (): Promise<Request | undefined> =>
        [await attempt()].find((each) => typeof each !== 'string');
      outcome = (await reviews.during(wait, passing, sent.signal)) ?? (isApproved ? read.request : outcome);
      waiting.abort(undefined);
    }
    if (typeof outcome === 'string')
      return connection.refuse({ ...logged, reason: outcome, rule: outcome === 'not_allowed' ? ruleFor() : null });

    let reply: Reply | undefined;
    try {
      return (reply = await next(outcome));
    } finally {
      tenant.count({ type: 'EgressRequested', data: { ...logged, status: reply?.status ?? null, count: 1 } });
    }
  };
}
