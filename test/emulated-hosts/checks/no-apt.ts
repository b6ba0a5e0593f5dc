import assert from 'node:assert/strict';

const ABSENT = ['apt', 'apt-get', 'dpkg', 'dpkg-deb', 'mmdebstrap', 'fakeroot', 'mke2fs', 'sudo', 'newuidmap'];

async function isBare({ host }) {
  assert.equal(await host.run(['sh', '-c', 'which "$@" node || true', 'sh', ...ABSENT]), '/usr/bin/node');
  assert.equal(await host.run(['cat', '/etc/subuid', '/etc/subgid']), '');
  assert.notEqual(await host.run(['id', '-u']), '0');
  assert.match(await host.run(['cat', '/proc/self/status']), /^CapEff:\t0+$/m);
  assert.equal(await host.run(['ls', '-A']), '');
}

/** With no settings. The mirror is debootstrap's. */
async function firstCommand({ host }) {
  assert.match(await host.run(['rigyard', 'run', '--', 'uname', '-r']), /-cloud-amd64$/);
  assert.match(await host.run(['ls', '.cache/rigyard']), /^builder-[^]*^image-kit-[^]*^image-terminal-/m);
}

async function imageIsWhole({ host }) {
  const script = 'cut -c-2 /etc/debian_version; jq -n "6*7"; stat -c %U:%G:%a /usr/bin/su /var/mail; dpkg --audit';
  assert.equal(await host.run(['rigyard', 'run', '--', 'sh', '-ec', script]), '13\n42\nroot:root:4755\nroot:mail:2775');
}

export const NO_APT = {
  'it has no apt, dpkg, mmdebstrap, root or subordinate ids': isBare,
  "the README's first command builds the images in a VM, and runs": firstCommand,
  'the image has its programs, owners and modes': imageIsWhole,
};
