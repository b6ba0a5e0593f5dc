import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { isoTime } from '../../protocol/units.js';
import { type Api, isRefusal, type Provider } from './provider.js';

const DAY_MS = 86_400_000;
const REPORTER = 20;
const DEVELOPER = 30;

const accessToken = z.object({ id: z.number(), token: z.string(), expires_at: z.string() });
const revokedToken = z.object({ revoked: z.literal(true) });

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
    async revoke({ revokeAt }) {
      const owner = await asOwner();
      await api('DELETE', revokeAt, owner)
        .catch(async (error: unknown) => {
          // GitLab gives 400 for a token that is revoked already, and as well for one that it failed to revoke.
          if (!isRefusal(error, 400) || !revokedToken.safeParse(await api('GET', revokeAt, owner)).success) throw error;
        })
        .catch((error: unknown) => {
          if (!isRefusal(error, 404)) throw error;
        });
    },
  };
}
