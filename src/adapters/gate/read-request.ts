import { normalSegments, spellSegment } from '../../protocol/request-path.js';
import { type Request, valuesOf } from '../relay/exchange.js';

/** With one of these, common frameworks act on another method or path than the request's own. Some read "_" as "-". */
const OVERRIDE = /^x[-_](http[-_]method([-_]override)?|method[-_]override|(original|rewrite)[-_]ur[li])$/i;

/** A request as rules see it. */
export interface ReadRequest {
  /** The same, with its path normalised unless that is ambiguous. */
  request: Request;
  /** What the log shows. It has no query. */
  sentPath: string;
  query: string;
  /** In the spelling of rules. Undefined if it is ambiguous. */
  path: string | undefined;
  /** Whether it names a second method or path, or would go on in a protocol that has requests of its own. */
  isDisguised: boolean;
}

export function readRequest(request: Request): ReadRequest {
  const { url, headers } = request;
  const [, origin = '', given = '', query = ''] = /^(https?:\/\/[^/?#]*)?([^?]*)(.*)$/is.exec(url) ?? [];
  const segments = normalSegments(origin && !given ? '/' : given);
  const sentPath = segments ? `/${segments.join('/')}` : given;
  return {
    request: { ...request, url: origin + sentPath + query },
    sentPath,
    query,
    path: segments && `/${segments.map(spellSegment).join('/')}`,
    isDisguised:
      headers.some(([name]) => OVERRIDE.test(name)) ||
      [...new URLSearchParams(query.replaceAll(';', '&')).keys()].some((name) => /^[_. ]method$/i.test(name)) ||
      valuesOf(headers, 'upgrade').some((protocol) => !/^websocket$/i.test(protocol)),
  };
}
