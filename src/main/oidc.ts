import { OpenIdProvider } from '../adapters/oidc/open-id-provider.js';
import type { ProviderSetup } from '../service/access/provider-sign-ins.js';
import { SECRET_VARIABLE } from '../home/settings/oidc-settings.js';
import type { Settings } from '../home/settings/settings.js';

/** Undefined if there is no provider. It is not called until someone signs in. */
export function providerSetupOf(table: Settings['oidc'], secretKey: Buffer): ProviderSetup | undefined {
  const { issuer, client_id: clientId, client_auth: clientAuth, scopes } = table;
  if (issuer === undefined || clientId === undefined) return undefined;
  const clientSecret = process.env[SECRET_VARIABLE]?.trim() || undefined;
  return {
    provider: new OpenIdProvider({ issuer, clientId, clientSecret, clientAuth, scopes }),
    name: table.name ?? new URL(issuer).host,
    mapping: { nameClaim: table.name_claim, groupsClaim: table.groups_claim, rules: table.groups },
    lifetimeMs: table.lifetime,
    secretKey,
  };
}
