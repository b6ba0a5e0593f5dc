import assert from 'node:assert/strict';
import { wayToMirror } from '../mirror.js';

const ABSENT = ['apt', 'apt-get', 'dpkg', 'dpkg-deb', 'mmdebstrap', 'fakeroot', 'sudo', 'newuidmap'];

async function isBare({ host }) {
  assert.equal((await host.attempt(['which', ...ABSENT], { user: 'root' })).stdout, '');
  assert.equal(await host.run(['cat', '/etc/subuid', '/etc/subgid']), '');
  assert.notEqual(await host.run(['id', '-u']), '0');
  assert.equal(await host.run(['ls', '.cache/rigyard']), '');
}

async function buildsImage({ host }) {
  const { url, hostsLine, variables } = await wayToMirror();
  await host.asRoot(['tee', '-a', '/etc/hosts'], hostsLine);
  await host.configure(`[images]\nmirror = "${url}"\n`);
  await host.run(['env', ...variables, 'rigyard', 'setup', 'terminal']);
  assert.match(await host.run(['ls', '.cache/rigyard']), /^image-kit-[^]*^image-terminal-/m);
}

async function runsCommand({ host }) {
  assert.match(await host.run(['rigyard', 'run', '--', 'cat', '/etc/debian_version']), /^13\./);
}

export const NO_APT = {
  'it has no apt, dpkg, mmdebstrap, root or subordinate ids': isBare,
  'builds an image in a VM': buildsImage,
  'runs a command': runsCommand,
};
