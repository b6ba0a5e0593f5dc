import type { Stats } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { PRIVATE_KEY_PATTERN, READ_PLAIN_FILE, TOKEN_PATTERNS } from '../../../plugin/project.js';

const SECRET_FILE =
  /^(\.env([._-].*)?|.+\.env|\.envrc|\.dev\.vars(\..*)?|[._]netrc|\.git-credentials|\.pgpass|\.pypirc)$/i;
const EXAMPLE = /(^|[._-])(example|sample|template|dist|defaults|schema)([._-]|$)/i;
/** Projects commit keys for their tests, so these count as secret only when git does not track them. */
const UNTRACKED_NAME =
  /^(id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)?|kubeconfig|\.vault-token|\.credentials\.json|oauth_creds\.json|.+\.(p12|pfx|jks|keystore|ppk|kdbx|kubeconfig|tfstate(\.\w+)*))$/i;
const SECRET_FOLDER = /^\.(ssh|aws|gnupg|kube)$/i;
const NPM_CONFIG = /^\.(npmrc|yarnrc(\.yml)?)$/i;
const NPM_TOKEN = /(_auth(token)?|_password|npmAuth(Token|Ident))"?\s*[=:]\s*"?[^\s$"]/i;

/** What makes a file secret, whatever its name, unless git tracks it: the history would show it anyway. */
const CONTENTS = [
  ...TOKEN_PATTERNS,
  PRIVATE_KEY_PATTERN,
  /^-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----\r?$/m,
  /^AGE-SECRET-KEY-1[A-Z0-9]{58}/m,
  // A coding agent's login, a kubeconfig, Docker's logins, and Terraform's state.
  /"refresh(?:_token|Token)?"\s{0,9}:\s{0,9}"[\w./+-]{30}/,
  /^[ \t]{0,20}client-key-data: {1,3}[A-Za-z0-9+/]{40}/m,
  /^(?=(?:[^]*\n)?kind: Config\s)(?=[^]*\n {1,20}(?:token|password): {1,3}\S{8})/,
  /"auths"\s{0,9}:[^]{0,2000}?"auth"\s{0,9}:\s{0,9}"[A-Za-z0-9+/]{8}/,
  /^\{\s{0,9}"version": \d,\s{0,9}"terraform_version"/,
];
const MAX_CONTENT_BYTES = 1024 * 1024;

/** Each sync scans the whole folder, and need not read a file again that has not changed. */
const verdicts = new Map<string, boolean>();
const MAX_VERDICTS = 100_000;

export function hasSecretName(path: string): boolean {
  const name = basename(path);
  return SECRET_FILE.test(name) && !EXAMPLE.test(name);
}

export function holdsSecret(text: string): boolean {
  return CONTENTS.some((pattern) => text.search(pattern) >= 0);
}

export function isSecretFolder(path: string): boolean {
  return SECRET_FOLDER.test(basename(path));
}

export async function isSecretFile(path: string, stats: Stats, tracked: boolean): Promise<boolean> {
  const name = basename(path);
  if (hasSecretName(name) || (!tracked && UNTRACKED_NAME.test(name))) return true;
  const patterns = [...(NPM_CONFIG.test(name) ? [NPM_TOKEN] : []), ...(tracked ? [] : CONTENTS)];
  if (patterns.length === 0 || stats.size === 0 || stats.size > MAX_CONTENT_BYTES) return false;
  const key = `${stats.dev} ${stats.ino} ${stats.size} ${stats.ctimeMs} ${patterns.length}`;
  const known = verdicts.get(key);
  if (known !== undefined) return known;
  const text = new TextDecoder().decode(await readFile(path, { flag: READ_PLAIN_FILE }));
  const isSecret = patterns.some((pattern) => text.search(pattern) >= 0);
  if (verdicts.size >= MAX_VERDICTS) verdicts.clear();
  verdicts.set(key, isSecret);
  return isSecret;
}
