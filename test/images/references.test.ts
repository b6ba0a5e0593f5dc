import { expect, test } from 'vitest';
import { parseReference, spellReference } from '../../src/protocol/image-reference.js';
import { imageNamed } from '../../src/protocol/images.js';

const DIGEST = `sha256:${'a'.repeat(64)}`;

test.each([
  ['debian', 'docker.io/library/debian:latest'],
  ['\ufeff Debian:13-Slim \r\n', 'docker.io/library/debian:13-Slim'],
  ['index.docker.io/team/app', 'docker.io/team/app:latest'],
  ['docker://A.test:5000/team/app:1.2', 'a.test:5000/team/app:1.2'],
  ['https://a.test/app', 'a.test/app:latest'],
  ['localhost/app', 'localhost/app:latest'],
  ['[::1]:5000/app', '[::1]:5000/app:latest'],
  ['oci:5000/app', 'oci:5000/app:latest'],
  [`a.test/app@${DIGEST.toUpperCase()}`, `a.test/app@${DIGEST}`],
  [`a.test/app:1@${DIGEST}`, `a.test/app:1@${DIGEST}`],
])('%j is %s', (typed, name) => {
  expect(spellReference(parseReference(typed))).toBe(name);
});

test.each([
  ...['/srv/app', './app', '../app', '~/app', 'C:\\app', 'app.tar', 'out/app.TAR.GZ'].map((each) => [
    each,
    /a file or a folder/,
  ]),
  ...['dir:/srv', 'oci:app', 'docker-archive:app', 'docker-daemon:app:1', 'file:///srv'].map((each) => [
    each,
    /a file or a folder/,
  ]),
  ...['--help', ' -v', 'docker://--tls-verify=false'].map((each) => [each, /a flag/]),
  ...['', 'a b', 'a.test/', 'a.test/../b', 'app:', 'app:-x', 'a.test:99999/app', 'app;id'].map((each) => [
    each,
    /expected an image/,
  ]),
  ['app@sha256:abc', /64 hex digits/],
  ['me:hush@a.test/app', /expected/],
])('%j is refused', (typed, why) => {
  expect(parseReference(typed)).toMatch(why);
});

test('an image is found by any spelling of its name, or by its digest', () => {
  const image = { name: 'docker.io/library/debian:13', digest: DIGEST };
  const find = (typed) => imageNamed([image, { name: 'desktop', digest: 'other' }], typed);
  for (const typed of ['debian:13', DIGEST, `debian@${DIGEST}`, `debian:13@${DIGEST}`]) expect(find(typed)).toBe(image);
  for (const typed of ['debian', `ubuntu@${DIGEST}`, '/etc']) expect(find(typed)).toBeUndefined();
  expect(find(' Desktop').digest).toBe('other');
});
