import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { CHECKOUT } from '../support/folders.js';
import { freshHome, ON_QEMU } from '../support/home.js';
import { run } from '../support/project.js';
import { EVERYTHING } from '../support/scope.js';

/** As deep in its package as the module that finds the package's files. */
const PROGRAM = '/srv/package/dist/adapters/host/main.mjs';
const PREPARE = `
apt-get update; apt-get install -y --no-install-recommends bubblewrap e2fsprogs uidmap
echo user:100000:65536 | tee /etc/subuid >/etc/subgid
mkdir -p /srv/parts/{root/files/{.rigyard/{rt,agent},proc,dev,etc},kit,agent} /srv/machines
ln -s /.rigyard/rt /srv/parts/kit/files
ln -s /.rigyard/agent /srv/parts/agent/files
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/given /sys/fs/cgroup/kept
chown -R user: /srv /sys/fs/cgroup/given`;

test.runIf(EVERYTHING)(
  "a jail's memory is limited in a delegated cgroup, and not elsewhere",
  { timeout: 900_000 },
  async () => {
    const rig = await (await freshHome(ON_QEMU).start()).rig({ memory: '2GB', allow: ['apt'] });
    const { outputFiles } = await build({
      entryPoints: [join(CHECKOUT, 'test/fixtures/jail-in-cgroup.ts')],
      banner: { js: "import { createRequire as madeBy } from 'node:module'; const require = madeBy(import.meta.url);" },
      bundle: true,
      write: false,
      platform: 'node',
      target: 'node20',
      format: 'esm',
    });
    await rig.upload(PROGRAM, outputFiles[0].contents);
    for (const name of readdirSync(join(CHECKOUT, 'assets/machine')))
      await rig.upload(`/srv/package/assets/machine/${name}`, readFileSync(join(CHECKOUT, 'assets/machine', name)));
    await run(rig, PREPARE);
    const runIn = async (cgroup) =>
      JSON.parse(await run(rig, `echo $$ >${cgroup}/cgroup.procs; runuser -u user node ${PROGRAM} ${cgroup}`));

    expect(await runIn('/sys/fs/cgroup/given')).toEqual({
      detail: expect.stringContaining('several users; memory is limited'),
      endings: ['SIGKILL', 0],
      during: 2,
      after: ['rigyard-server'],
    });
    expect(await runIn('/sys/fs/cgroup/kept')).toMatchObject({
      detail: expect.stringContaining('memory is not limited'),
      endings: [0, 0],
      during: 0,
    });
  },
);
