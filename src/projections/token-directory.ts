import { evolveAccess, NO_TOKENS, type TokenDirectory } from '../actors/access/evolve.js';
import { ACCESS_STREAM_PREFIX } from '../events/access.js';
import type { Projection } from './projector.js';

export const tokenDirectory: Projection<TokenDirectory> = {
  name: 'token-directory.3',
  initial: NO_TOKENS,
  apply: (directory, event) =>
    event.stream.startsWith(ACCESS_STREAM_PREFIX) ? evolveAccess(directory, event) : directory,
};
