import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { isoTime } from '../../protocol/units.js';
import type { Api, Provider } from './provider.js';

const DAY_MS = 86_400_000;
const [REPORTER, DEVELOPER] = [20, 30];

const accessToken = z.object({ id: z.number(), token: z.string(), expires_at: z.string() });

/** Project access tokens. GitLab ends one only at midnight UTC, so it is its revocation that makes it short-lived. */
export function gitlabProject(api: Api, tokenFile: string): Provider {
  const asOwner = async (): Promise<Record<string, string>> => ({
    'PRIVATE-TOKEN': (await readFile(tokenFile, 'utf8')).trim(),
  });
  return {
    kind: 'gitlab_project',
    async mint({ path, write, rig, until }) {
      const tokens = `/projects/${encodeURIComponent(path)}/access_tokens`;
      const wanted = {
        name: `rigyard ${rig}`,
        scopes: [write ? 'write_repository' : 'read_repository'],
        access_level: write ? DEVELOPER : REPORTER,
        expires_at: isoTime(until + DAY_MS).slice(0, 10),
      };
      const { id, token, expires_at } = accessToken.parse(await api('POST', tokens, await asOwner(), wanted));
      return { username: 'rigyard', token, expiresAt: Date.parse(expires_at), revokeAt: `${tokens}/${id}` };
    },
    revoke: async ({ revokeAt }) => api('DELETE', revokeAt, await asOwner()),
  };
}
