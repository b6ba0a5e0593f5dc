import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { createCleartextMessage, generateKey, readKeys, sign } from 'openpgp';
import { expect, test } from 'vitest';
import { Mirror } from '../../src/adapters/vm-builder/mirror.js';
import { PackageIndex } from '../../src/adapters/vm-builder/package-index.js';
import { fetchPackage, readIndex } from '../../src/adapters/vm-builder/signed-archive.js';
import { CHECKOUT } from '../support/folders.js';
import { listen } from '../support/outside.js';

const DEBIAN_KEYS = readFileSync(join(CHECKOUT, 'assets/image/debian-archive-keyring.gpg'));
const makeKey = () => generateKey({ userIDs: [{ name: 'Test archive' }], format: 'object' });
const trusted = await makeKey();
const stranger = await makeKey();
const keyring = trusted.publicKey.write();
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

const RELEASE = '/debian/dists/trixie/InRelease';
const LIST = '/debian/dists/trixie/main/binary-arm64/Packages.gz';
const DEB = '/debian/pool/hello.deb';

/** A stand-in for a mirror, with one package. A test may change its files, or make one a function that answers. */
async function archive({ fields = 'Codename: trixie', keys = [trusted], login = '' } = {}) {
  const list = gzipSync(`Package: hello\nFilename: pool/hello.deb\nSHA256: ${sha256('hello')}\n`);
  const text = `${fields}\nSHA256:\n ${sha256(list)}  ${list.length} main/binary-arm64/Packages.gz\n`;
  const signingKeys = keys.map(({ privateKey }) => privateKey);
  const release = await sign({ message: await createCleartextMessage({ text }), signingKeys });
  const files = { [RELEASE]: release, [LIST]: list, [DEB]: 'hello' };
  const asked = [];
  const server = createServer((request, reply) => {
    asked.push(request);
    const file = files[request.url];
    if (typeof file === 'function') file(reply);
    else reply.writeHead(file ? 200 : 404).end(file);
  });
  const { port } = await listen(server);
  const mirror = await Mirror.of([`deb http://${login}127.0.0.1:${port}/debian trixie main`]);
  const hello = async (by = keyring) =>
    String(await fetchPackage(mirror, (await readIndex(mirror, 'arm64', by)).get('hello')));
  return { files, asked, mirror, hello, origin: `http://127.0.0.1:${port}` };
}

test('a package is taken if a known key signed the list that has its hash, whoever else signed that', async () => {
  expect(await (await archive({ keys: [stranger, trusted] })).hello()).toBe('hello');
});

test("the shipped keys are Debian 13's, and an archive that they did not sign is refused", async () => {
  const names = (await readKeys({ binaryKeys: DEBIAN_KEYS })).flatMap((key) => key.getUserIDs());
  expect(names.filter((name) => name.includes('(13/trixie)'))).toHaveLength(3);
  await expect((await archive()).hello(DEBIAN_KEYS)).rejects.toThrow(/no good signature/);
});

test.each([
  [RELEASE, (old) => old.replace('trixie', 'trixie\nOrigin: Else'), /no good signature/],
  [RELEASE, () => '<html>Sign in</html>', /not a signed file/],
  [LIST, () => gzipSync('Package: hello\n'), /Packages.gz is not the file that Debian signed/],
  [DEB, () => 'jello', /hello.deb is not the file that Debian signed/],
  [DEB, () => undefined, /hello.deb could not be downloaded: the mirror answered 404/],
])('a mirror that changes %s is refused', async (path, change, why) => {
  const { files, hello } = await archive();
  files[path] = change(files[path]);
  await expect(hello()).rejects.toThrow(why);
});

test('a signed list of another release, or one that has expired, is refused', async () => {
  await expect((await archive({ fields: 'Codename: bullseye' })).hello()).rejects.toThrow(/offers bullseye as trixie/);
  const fields = 'Codename: trixie\nValid-Until: Sat, 01 Feb 2020 00:00:00 UTC';
  await expect((await archive({ fields })).hello()).rejects.toThrow(/has expired/);
});

test('the builder can download only from its mirror, whose login is sent and never shown', async () => {
  const { mirror, origin, asked } = await archive({ login: 'ann:s%40cret@' });
  for (const path of ['/other', '/debian/../other', '/debian-other/x'])
    await expect(mirror.get(origin + path)).rejects.toThrow('The address is not on the mirror.');
  expect(asked).toEqual([]);
  await expect(mirror.get('absent')).rejects.toThrow(`${origin}/debian/absent could not be downloaded`);
  expect(asked.map(({ headers }) => headers.authorization)).toEqual([`Basic ${btoa('ann:s@cret')}`]);
});

test('a download that fails or breaks off is tried again', async () => {
  const { files, mirror } = await archive();
  const answers = [
    (reply) => reply.writeHead(503).end(),
    (reply) => reply.writeHead(200, { 'content-length': 5 }).write('he', () => reply.destroy()),
    (reply) => reply.end('hello'),
  ];
  files[DEB] = (reply) => answers.shift()(reply);
  expect(String(await mirror.get('pool/hello.deb'))).toBe('hello');
});

test('dependencies are followed through alternatives, provided names and cycles', () => {
  const index = new PackageIndex(
    [
      'Package: base\nEssential: yes\nPre-Depends: awk, libc (>= 2)',
      'Package: mawk\nProvides: awk (= 1)',
      'Package: tool\nDepends: gone | perl:any | unused,\n unused | libc\nRecommends: unused',
      'Package: perl\nDepends: tool',
      'Package: libc',
      'Package: unused',
    ].join('\n\n'),
  );
  const chosen = index.withDependencies([...index.essential(), 'tool', 'mawk']);
  expect(chosen.map((each) => each.Package)).toEqual(['base', 'tool', 'mawk', 'libc', 'perl']);
  expect(() => index.withDependencies(['base'])).toThrow('The mirror has no package awk.');
});
