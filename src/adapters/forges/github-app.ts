import { createPrivateKey, sign } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { type Api, isRefusal, type Provider } from './provider.js';

/** GitHub takes a JWT of at most ten minutes, and advises dating it a minute back. */
const JWT_S = { before: 60, after: 540 };
/** For so long GitHub may answer a new token with 401. */
const SETTLE_MS = 5000;

const installation = z.object({ id: z.number() });
const accessToken = z.object({ token: z.string(), expires_at: z.string() });

export function githubApi(forge: string): string {
  if (forge === 'github.com' || forge.endsWith('.ghe.com')) return `https://api.${forge}`;
  return `https://${forge}/api/v3`;
}

async function appJwt(appId: string, keyFile: string): Promise<string> {
  const now = Math.floor(Date.now() / 1000);
  // An app's id goes as a number, and its client id as text.
  const claims = { iat: now - JWT_S.before, exp: now + JWT_S.after, iss: /^\d+$/.test(appId) ? Number(appId) : appId };
  const text = [{ alg: 'RS256', typ: 'JWT' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const key = createPrivateKey(new TextDecoder().decode(await readFile(keyFile)));
  return `${text}.${sign('sha256', Buffer.from(text), key).toString('base64url')}`;
}

/** Installation tokens, each for one repository's contents. GitHub ends them after an hour. */
export function githubApp(api: Api, appId: string, keyFile: string): Provider {
  const as = (token: string): Record<string, string> => ({
    Authorization: `Bearer ${token}`,
    Accept: 'application/vnd.github+json',
    'X-GitHub-Api-Version': '2022-11-28',
  });
  return {
    kind: 'github_app',
    async mint({ path, write }) {
      const app = as(await appJwt(appId, keyFile));
      const { id } = installation.parse(
        await api('GET', `/repos/${path}/installation`, app).catch((error: unknown) => {
          // It is not followed, since `repositories` in the settings may not cover the new name.
          if (isRefusal(error, 301)) throw new Error(`${path} was renamed or moved, so use its new address`);
          throw isRefusal(error, 404) ? new Error(`the GitHub App is not installed on ${path}`) : error;
        }),
      );
      const scope = { repositories: path.split('/').slice(1), permissions: { contents: write ? 'write' : 'read' } };
      const { token, expires_at } = accessToken.parse(
        await api('POST', `/app/installations/${id}/access_tokens`, app, scope),
      );
      return {
        username: 'x-access-token',
        token,
        expiresAt: Date.parse(expires_at),
        settlesAt: Date.now() + SETTLE_MS,
        revokeAt: '/installation/token',
      };
    },
    revoke: ({ token, revokeAt }) =>
      api('DELETE', revokeAt, as(token)).catch((error: unknown) => {
        if (!isRefusal(error, 401)) throw error;
      }),
  };
}
