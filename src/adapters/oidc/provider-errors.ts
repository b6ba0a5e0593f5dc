import { errnoOf, forbidden, messageOf, RigyardError } from '../../protocol/errors.js';

const MAX_CHARS = 200;

interface Refusal {
  error?: string;
  error_description?: string;
}

const brief = (text: string): string => text.slice(0, MAX_CHARS).replaceAll(/[\p{Cc}\p{Cf}]+/gu, ' ');

function fromRefusal({ error = 'no reason given', error_description }: Refusal): RigyardError {
  const said = brief(error_description ? `${error}: ${error_description}` : error);
  if (error === 'access_denied') return forbidden(`The provider did not sign you in (${said}).`);
  if (error === 'invalid_grant')
    return new RigyardError('unauthenticated', `The provider's answer is used or expired (${said}). Sign in again.`);
  const fix =
    error === 'invalid_client'
      ? '[oidc] client_id, client_auth and RIGYARD_OIDC_CLIENT_SECRET'
      : '[oidc], if this happens again';
  return new RigyardError('unavailable', `The provider refused this server (${said}). The owner should check ${fix}.`);
}

/** The library's own message is general, and its cause says what happened. */
function causeOf(error: unknown): string {
  const cause = error instanceof Error ? error.cause : undefined;
  if (cause instanceof Response) return `it answered with the status ${cause.status}, and not as OpenID Connect does`;
  return brief((cause instanceof Error && (cause.message || errnoOf(cause))) || messageOf(error));
}

/** Tells a person what went wrong. The library's errors hold requests and tokens, so none is kept as a cause. */
export async function explain(
  error: unknown,
  issuer: string,
  library: typeof import('openid-client'),
): Promise<RigyardError> {
  if (error instanceof RigyardError) return error;
  if (error instanceof library.AuthorizationResponseError || error instanceof library.ResponseBodyError)
    return fromRefusal(error);
  if (error instanceof library.WWWAuthenticateChallengeError) {
    // A challenge need not name its reason, and its body need not be JSON.
    const body = (await error.response.json().catch(() => ({}))) as Refusal | null;
    return fromRefusal({ ...body, ...error.cause[0]?.parameters });
  }
  return new RigyardError(
    'unavailable',
    `Sign-in through ${issuer} failed: ${causeOf(error)}. Try again later, or sign in with a token.`,
  );
}
