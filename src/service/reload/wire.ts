// What a replaced server and its successor tell each other about one action, on one stream. The replaced server sends
// an offer, and then the caller's input. The successor sends the output, and reports.
import { deserialize, serialize } from 'node:v8';
import type { Suspension } from '../../actors/actions/suspension.js';
import type { ActionReply } from '../../protocol/action.js';
import type { Problem } from '../../protocol/errors.js';
import type { LinkStream } from '../../protocol/link.js';
import type { Session } from '../access/sessions.js';

/** The streams that a replaced server opens. `offered` follows the actions that it had when the link came up. */
export type RelayService = 'action' | 'offered' | 'cancel';

export interface ActionOffer {
  /** Identifies the action in a `cancel`. */
  number: number;
  session: Session;
  rig: string;
  /** The request of an action that has not begun, or else its suspension. */
  work: { request: unknown } | { suspension: Suspension };
  streams: boolean;
  cancelled: boolean;
  attended?: boolean;
  watchUrl?: string;
}

export type Report =
  | { type: 'started'; actionId: string }
  | { type: 'progress'; text: string }
  | { type: 'announce'; mode: number }
  | { type: 'input_wanted'; fromByte: number }
  // One of these is the last.
  | { type: 'reply'; reply: ActionReply }
  | { type: 'problem'; problem: Problem }
  | { type: 'handed_over'; suspension: Suspension | undefined };

/** A value can hold buffers, and be longer than a message may. So it goes as bytes, and a message marks its end. */
const VALUE_CHANNEL = 3;

export async function sendValue(stream: LinkStream, value: ActionOffer | Report): Promise<void> {
  await Promise.all([stream.send(serialize(value), VALUE_CHANNEL), stream.sendMessage(null)]);
}

export type Received<Value> = { value: Value } | { channel: number; bytes: Buffer };

export async function* receive<Value>(stream: LinkStream): AsyncGenerator<Received<Value>, undefined> {
  const parts: Buffer[] = [];
  for await (const item of stream) {
    if (item.channel === VALUE_CHANNEL) parts.push(item.bytes);
    else if (item.channel !== 'message') yield item;
    else if (parts.length > 0) yield { value: deserialize(Buffer.concat(parts.splice(0))) as Value };
  }
}
