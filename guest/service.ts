import type { GuestRequests, GuestService } from '../src/protocol/guest-services.js';
import type { LinkStream } from '../src/protocol/link.js';

/** What a service returns, if anything, is its last message. What it throws closes the stream with that error. */
export type Service<Name extends GuestService> = (request: GuestRequests[Name], stream: LinkStream) => unknown;

export type Services<Names extends GuestService> = { [Name in Names]: Service<Name> };
