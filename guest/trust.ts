// Has programs trust the server's CAs, whichever store they use, and whenever they are installed.
import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { GUEST_CA_BUNDLE } from '../src/protocol/guest-driver.js';
import { USUAL_USER } from '../src/protocol/guest-services.js';
import { lookUpAccount, textOf } from './accounts.js';
import { agentFolder, defaults } from './identity.js';
import { javaKeystore } from './java-keystore.js';
import { giveTo, makeFolder } from './ownership.js';

/** Debian's and Alpine's, Fedora's, and SUSE's. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
] as const;
const SYSTEM_BUNDLE = BUNDLES.find((path) => existsSync(path)) ?? BUNDLES[0];
const JAVA_STORE = '/var/lib/rigyard/cacerts.jks';
const FIREFOX_POLICIES = '/etc/firefox/policies/policies.json';
/** It shows NSS the system's bundle. */
const NSS_MODULE = `/usr/lib/${process.arch === 'x64' ? 'x86_64' : 'aarch64'}-linux-gnu/pkcs11/p11-kit-trust.so`;

/** Each names a list of CAs for programs that bring their own. */
const BUNDLE_VARIABLES = ['SSL_CERT_FILE', 'REQUESTS_CA_BUNDLE'];
/** The same. These win over a program's own settings, so they are set only where they are needed. */
const OVERRIDING_VARIABLES = [
  'AWS_CA_BUNDLE',
  'CARGO_HTTP_CAINFO',
  'CONDA_SSL_VERIFY',
  'CURL_CA_BUNDLE',
  'DENO_CERT',
  'GIT_SSL_CAINFO',
  'GRPC_DEFAULT_SSL_ROOTS_FILE_PATH',
  'HEX_CACERTS_PATH',
  'HTTPLIB2_CA_CERTS',
  'NIX_SSL_CERT_FILE',
];

const pemsIn = (text: string): string[] =>
  text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];

/** `isNeeded` once the rig may meet one of the server's CAs. Java prints a line whenever its variable is set. */
export function trustEnv(isNeeded: boolean): Record<string, string> {
  const names = [...BUNDLE_VARIABLES, ...(isNeeded && existsSync(SYSTEM_BUNDLE) ? OVERRIDING_VARIABLES : [])];
  const usual = {
    NODE_EXTRA_CA_CERTS: GUEST_CA_BUNDLE,
    ...Object.fromEntries(names.map((name) => [name, SYSTEM_BUNDLE])),
  };
  if (!isNeeded || !existsSync(SYSTEM_BUNDLE)) return usual;
  const { JAVA_TOOL_OPTIONS, PYTHONPATH } = defaults.env;
  return {
    ...usual,
    JAVA_TOOL_OPTIONS: [`-Djavax.net.ssl.trustStore=${JAVA_STORE}`, JAVA_TOOL_OPTIONS].filter(Boolean).join(' '),
    PYTHONPATH: [`${agentFolder}/python`, PYTHONPATH].filter(Boolean).join(':'),
  };
}

export function addToSystemBundle(certificates: string): void {
  if (existsSync(SYSTEM_BUNDLE)) appendFileSync(SYSTEM_BUNDLE, certificates);
}

function write(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** NSS opens its own database, and then each module in this list. */
function addNssModule(home: string): void {
  const folder = `${home}/.pki/nssdb`;
  const path = `${folder}/pkcs11.txt`;
  const listed = textOf(path);
  if (listed.includes(NSS_MODULE)) return;
  const own = `library=\nname=NSS Internal PKCS #11 Module\nparameters=configdir='sql:${folder}'\nNSS=Flags=internal,critical trustOrder=75 cipherOrder=100 slotParams=(1={slotFlags=[ECC,RSA,DSA,DH,RC2,RC4,DES,RANDOM,SHA1,MD5,MD2,SSL,TLS,AES,Camellia,SEED,SHA256,SHA512] askpw=any timeout=30})\n\n`;
  const owner = makeFolder(folder);
  writeFileSync(path, `${listed || own}library=${NSS_MODULE}\nname=System CAs\n\n`);
  giveTo(owner, path);
}

let stored: string | undefined;

/** For programs that read neither the system's bundle nor a variable that names it. */
export function writeOtherStores(certificates: string): void {
  if (certificates === stored) return;
  const all = new Set(pemsIn(textOf(SYSTEM_BUNDLE) + certificates));
  write(
    JAVA_STORE,
    javaKeystore(Array.from(all, (pem) => Buffer.from(pem.replaceAll(/-----.*?-----/g, ''), 'base64'))),
  );
  // Debian's hook for Java, and Firefox, take only the first certificate of a file.
  const Install = pemsIn(certificates).map((pem, index) => {
    const path = `${dirname(SYSTEM_BUNDLE)}/rigyard-${index}.pem`;
    write(path, `${pem}\n`);
    return path;
  });
  if (!existsSync(FIREFOX_POLICIES))
    write(FIREFOX_POLICIES, JSON.stringify({ policies: { Certificates: { Install } } }));
  for (const home of ['/root', lookUpAccount(USUAL_USER)?.home]) if (home) addNssModule(home);
  stored = certificates;
}
