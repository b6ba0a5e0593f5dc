import type { TokenDirectory } from '../actors/access.js';
import { ACCESS_STREAM_PREFIX, type AccessEvent } from '../events/access-events.js';
import type { StoredEvent } from '../events/store.js';
import type { Projection } from './projector.js';

export const tokenDirectory: Projection<TokenDirectory> = {
  name: 'token-directory.1',
  initial: { tokens: {}, versions: {} },
  apply(directory, stored) {
    if (!stored.stream.startsWith(ACCESS_STREAM_PREFIX)) return directory;
    const event = stored as StoredEvent<AccessEvent>;
    const revoked = event.type === 'TokenRevoked' ? event.data.token_id : undefined;
    const tokens = Object.fromEntries(
      Object.entries(directory.tokens).filter(
        ([, { info, parentId }]) =>
          info.id !== revoked && parentId !== revoked && (info.expires_at ?? event.at) >= event.at,
      ),
    );
    if (event.type === 'TokenIssued') {
      const { token_id, token_sha256, principal, expires_at, parent_id } = event.data;
      tokens[token_sha256] = {
        info: { id: token_id, ...principal, issued_at: event.at, expires_at },
        parentId: parent_id,
      };
    }
    return { tokens, versions: { ...directory.versions, [event.stream]: event.version } };
  },
};
