import 'reflect-metadata';
import { createPrivateKey, KeyObject, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { AsnConvert } from '@peculiar/asn1-schema';
import {
  GeneralName,
  GeneralSubtree,
  GeneralSubtrees,
  id_ce_nameConstraints,
  NameConstraints,
} from '@peculiar/asn1-x509';
import * as x509 from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;

/** Both in PEM. */
export interface Credential {
  cert: string;
  key: string;
}

export interface Profile {
  name: string;
  /** If given, it can vouch for names below these only, and for no address. */
  suffixes?: readonly string[];
}

async function draft(days: number) {
  const keys = await crypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  return {
    keys,
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
    identifier: await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    fields: {
      serialNumber: `01${randomBytes(15).toString('hex')}`,
      notBefore: new Date(Date.now() - DAY_MS),
      notAfter: new Date(Date.now() + days * DAY_MS),
      signingAlgorithm: ALGORITHM,
    },
  };
}

function constraintTo(suffixes: readonly string[]): x509.Extension {
  const subtrees = (names: Partial<GeneralName>[]): GeneralSubtrees =>
    new GeneralSubtrees(names.map((name) => new GeneralSubtree({ base: new GeneralName(name) })));
  const constraints = new NameConstraints({
    permittedSubtrees: subtrees(suffixes.map((dNSName) => ({ dNSName }))),
    excludedSubtrees: subtrees([{ iPAddress: '0.0.0.0/0' }, { iPAddress: '::/0' }]),
  });
  return new x509.Extension(id_ce_nameConstraints, true, AsnConvert.serialize(constraints));
}

export async function makeAuthority({ name, suffixes }: Profile): Promise<Credential> {
  const { keys, key, identifier, fields } = await draft(3650);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...fields,
    keys,
    name: `CN=${name} ${randomBytes(4).toString('hex')}`,
    extensions: [
      identifier,
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      ...(suffixes ? [constraintTo(suffixes)] : []),
    ],
  });
  return { cert: `${certificate.toString('pem')}\n`, key };
}

/** A server's certificate for one host. */
export async function issue(authority: Credential, host: string): Promise<Credential> {
  const issuer = new x509.X509Certificate(authority.cert);
  const secret = createPrivateKey(authority.key).export({ type: 'pkcs8', format: 'der' });
  const { keys, key, identifier, fields } = await draft(30);
  const certificate = await x509.X509CertificateGenerator.create({
    ...fields,
    subject: 'O=Rigyard',
    issuer: issuer.subjectName,
    publicKey: keys.publicKey,
    signingKey: await crypto.subtle.importKey('pkcs8', secret, ALGORITHM, false, ['sign']),
    extensions: [
      identifier,
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? 'ip' : 'dns', value: host }]),
    ],
  });
  return { cert: `${certificate.toString('pem')}\n`, key };
}
