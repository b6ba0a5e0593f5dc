// How secrets look. In each pattern the first group is the secret itself. None can hold a space, a quote or a character
// that a shell obeys, and each is bounded, so what is taken for a secret is never a command.

/** Tokens whose makers gave them a prefix, so that they can be recognised. */
export const TOKEN_PATTERNS: readonly RegExp[] = [
  /\bgh[pousr]_([A-Za-z0-9]{36,255})/dg,
  /\bgithub_pat_(\w{60,255})/dg,
  /\bgl(?:pat|dt|rt|ptt)-([\w-]{20,255})/dg,
  /\bsk-(?:ant|proj|svcacct|or)-([\w-]{32,255})/dg,
  /\bsk-([A-Za-z0-9]{48})\b/dg,
  /\b[sr]k_live_([A-Za-z0-9]{24,255})/dg,
  /\bxox[abeprs]-(\d[A-Za-z0-9-]{20,255})/dg,
  /\bA[KS]IA(?![A-Z0-9]{9}EXAMPLE)([A-Z0-9]{16})\b/dg,
  /\baws_secret_access_key["']?\s{0,3}[=:]\s{0,3}["']?(?![\w/+]{30}EXAMPLEKEY)([A-Za-z0-9/+]{40})(?![\w/+])/dgi,
  /\bAIza([\w-]{35})(?![\w-])/dg,
  /\bnpm_([A-Za-z0-9]{36})\b/dg,
  /\bpypi-AgE([\w-]{50,500})/dg,
  /\bhf_([A-Za-z]{34})\b/dg,
  /\bgsk_([A-Za-z0-9]{52})\b/dg,
  /\bSG\.([\w-]{22}\.[\w-]{43})(?![\w-])/dg,
  /\bshp(?:at|ca|pa|ss)_([A-Za-z0-9]{32,64})\b/dg,
  /\blin_api_(\w{32,128})/dg,
  /\bntn_(\d{11}[A-Za-z0-9]{35})\b/dg,
  /\bops_(ey[\w+/=-]{100,2000})/dg,
  /\bhv[sbr]\.([\w-]{90,300})/dg,
  /\bdckr_pat_([\w-]{27})(?![\w-])/dg,
  /\btskey-[a-z]{2,20}-(\w{8,40}-\w{16,60})/dg,
  /\bglsa_(\w{41})\b/dg,
  /\bfigd_([\w-]{40,200})/dg,
  /\bdapi([a-f0-9]{32})\b/dg,
  /\bhooks\.slack\.com\/services\/T\w{1,40}\/B\w{1,40}\/([A-Za-z0-9]{24,40})/dg,
  /\bry_([\w-]{43})(?![\w-])/dg,
];

/** The body of a private key, from its first line on, with line breaks as they are or as JSON writes them. */
export const PRIVATE_KEY_PATTERN =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\r?\n|\\n){1,2}((?:[A-Za-z0-9+/=]{40,80}(?:\r?\n|\\n)){1,200}(?:[A-Za-z0-9+/=]{1,80}(?:=|(?=(?:\r?\n|\\n)-----END)))?)/dg;

/** The rest of a private key whose first line was cut off. */
export const KEY_END_PATTERN =
  /-----END (?<=^((?:[A-Za-z0-9+/=]{40,80}\r?\n){0,200}[A-Za-z0-9+/=]{1,80})\r?\n-----END )[A-Z ]{0,20}PRIVATE KEY/dgm;

/** Secrets that are known by where they stand. */
export const PLACED_PATTERNS: readonly RegExp[] = [
  /\bauthorization["']?\s{0,3}[:=]\s{0,3}["']?(?:bearer|basic|token) {1,3}([\w.~+/=-]{4,4096})/dgi,
  /\b(?:x-api-key|api-key|private-token|x-auth-token)["']?:\s{0,3}["']?([\w.~+/=-]{8,512})/dgi,
  /\bcurl\b[^\n;|&]{0,500}? (?:-u|--user)[ =]?["']?[\w.@-]{1,100}:([\w.~%+=*,!^:/-]{1,255})/dg,
  /\beyJ[\w-]{10,2000}\.eyJ[\w-]{10,4000}\.([\w-]{20,1400})/dg,
];
