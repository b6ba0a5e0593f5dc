import type { Duplex } from 'node:stream';
import { describePlace, REFUSALS, type Refusal } from '../../protocol/egress.js';
import { shellWord } from '../../protocol/shell-word.js';
import { reset } from '../link/splice.js';
import { type Reply, textReply } from '../relay/exchange.js';
import { serveHttp } from '../relay/serve-http.js';
import { readFirstBytes } from './first-bytes.js';

/** How long to wait for a client to show in what protocol it can be told. One that waits for a greeting is reset. */
const FIRST_WORD_MS = 1000;
const LINGER_MS = 5000;
/** A fatal TLS alert: "access denied". */
const ACCESS_DENIED = Buffer.from([21, 3, 3, 0, 2, 2, 49]);

export function refusalReply(refusal: Refusal, rigId: string): Reply {
  const { reason, rule } = refusal;
  const how =
    rule &&
    ` An agent asks for ${rule} with rig_ask; a person runs \`rigyard allow ${shellWord(rule)} --rig ${rigId}\`.`;
  return textReply(403, `The gate refused ${describePlace(refusal)}: ${REFUSALS[reason]}.${how ?? ''}`);
}

/** Tells a client, as well as its protocol can, that it gets no connection. TLS has no room for words. */
export async function refuseClient(client: Duplex, reply: Reply): Promise<void> {
  const { kind } = await readFirstBytes(client, FIRST_WORD_MS);
  const timer = setTimeout(reset, LINGER_MS, client).unref();
  client.once('close', () => clearTimeout(timer));
  if (kind === 'http') serveHttp(client, async () => reply);
  else if (kind === 'tls' && reply.status === 403) client.end(ACCESS_DENIED).resume();
  else reset(client);
}
