import { isIPv4 } from 'node:net';
import { z } from 'zod';
import { duration, label, oneOf } from '../../protocol/fields.js';
import { DEFAULT_WORKSPACE, ROLES } from '../../protocol/principal.js';
import { foldKeys, isTable } from './settings-tables.js';

export const SECRET_VARIABLE = 'RIGYARD_OIDC_CLIENT_SECRET';
const WEEK_MS = 7 * 86_400_000;

const isLoopback = (host: string): boolean =>
  host === 'localhost' || host === '[::1]' || (isIPv4(host) && host.startsWith('127.'));

function faultOf(url: URL | null): string | undefined {
  if (!url || !/^https?:$/.test(url.protocol)) return 'expected an address that starts with https://';
  if (url.protocol === 'http:' && !isLoopback(url.hostname))
    return 'expected https://. Plain http is for loopback only';
  if (url.username || url.password || url.search || url.hash) return 'expected an address with no login, ? or #';
  return undefined;
}

/** With no slash at its end. Providers show the address of the discovery document as often as the issuer's. */
const issuer = z
  .string()
  .trim()
  .transform((text, context) => {
    const url = URL.parse(text);
    const fault = faultOf(url);
    if (fault) context.addIssue(fault);
    return url ? url.origin + url.pathname.replace(/(\/+\.well-known\/openid-configuration)?\/*$/, '') : z.NEVER;
  });

/** Some ids are all digits, and so get written without quotes. */
const id = z.preprocess((value) => (Number.isSafeInteger(value) ? String(value) : value), label);

const scopes = z
  .union([z.string(), z.array(z.string())], 'expected a list, such as ["email", "groups"]')
  .transform((given) => [
    ...new Set([
      'openid',
      ...([given]
        .flat()
        .join(' ')
        .match(/[^\s,]+/g) ?? []),
    ]),
  ]);

const groupRule = z.preprocess(
  (rule) => (isTable(rule) ? Object.fromEntries(foldKeys(rule, 'oidc.groups.')) : rule),
  z.strictObject(
    { group: id, workspace: label.default(DEFAULT_WORKSPACE), role: oneOf(ROLES).default('member') },
    'expected a table with group, workspace and role',
  ),
);

export const OIDC_TABLE = z
  .strictObject({
    issuer: issuer.optional().describe('The OpenID Connect provider through which people [sign in](sign-in.md)'),
    client_id: id.optional().describe("Rigyard's client id at the provider"),
    client_secret: z
      .never(`it does not belong in a file. Put it in the variable ${SECRET_VARIABLE}`)
      .optional()
      .describe(`Not allowed in this file. Put the secret in \`${SECRET_VARIABLE}\``),
    client_auth: oneOf(['basic', 'post'])
      .default('basic')
      .describe('How the secret is sent: `basic` in a header, or `post` in the body'),
    name: label.optional().describe("What the console calls the provider. Default: the issuer's host"),
    scopes: scopes.prefault(['profile', 'email']).describe('The scopes to request, besides `openid`'),
    name_claim: label.default('email').describe('The claim that names a person'),
    groups_claim: label
      .default('groups')
      .describe("The claim that lists a person's groups, or a path such as `realm_access.roles`"),
    groups: z
      .array(groupRule, 'expected one [[oidc.groups]] table, in double brackets, for each group')
      .default([])
      .describe('One table for each `group`, with the `workspace` and `role` that it gives'),
    lifetime: duration
      .refine((ms) => ms <= WEEK_MS, 'must be at most 7d')
      .prefault('12h')
      .describe('How long a sign-in lasts. Groups are read again at the next sign-in'),
  })
  .superRefine(({ issuer, client_id, groups }, context) => {
    if (issuer === undefined && client_id === undefined && groups.length === 0) return;
    const need = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    if (issuer === undefined) need('issuer', 'required');
    if (client_id === undefined) need('client_id', 'required');
    if (groups.length === 0) need('groups', 'no one could sign in. Add an [[oidc.groups]] table');
  });
