import { describe, expect, test } from 'vitest';
import { ON_QEMU, sharedServer } from '../support/home.js';
import { sharedRegistry } from '../support/image-registry.js';
import { busyboxImage } from '../support/image-stock.js';
import { httpServer, MAPPED } from '../support/outside.js';
import { run } from '../support/project.js';
import { EVERYTHING } from '../support/scope.js';

const home = sharedServer(ON_QEMU + MAPPED);

/** What an engine makes for a container: a bridge, and a namespace on it. */
const BRIDGED = `
modprobe br_netfilter
echo 1 >/proc/sys/net/ipv4/ip_forward
ip link add br0 up type bridge
ip address add 172.17.0.1/16 dev br0
for n in 2 3; do
  ip netns add c$n
  ip link add v$n master br0 up type veth peer name eth0 netns c$n
  ip -n c$n -b - <<END
address add 172.17.0.$n/16 dev eth0
link set eth0 up
route add default via 172.17.0.1
END
done
ip netns exec c3 socat TCP-LISTEN:80,fork SYSTEM:'echo neighbour' >/dev/null 2>&1 &
socat TCP-LISTEN:81,fork SYSTEM:'echo rig' >/dev/null 2>&1 &`;

test("a namespace on a bridge passes the gate under the rig's rules, and reaches its neighbours directly", async () => {
  const { port } = await httpServer();
  const rig = await home.rig({ allow: [`a.test:${port}`] });
  await run(rig, BRIDGED);
  const read = (address) => `socat -u TCP:${address},retry=100,interval=0.1 -`;
  const { stdout, stderr, refused } = await rig.exec(`
    ip netns exec c2 sh -c '${read('172.17.0.3:80')}; ${read('172.17.0.1:81')}; curl -s a.test:${port}/x; curl -sf b.test:${port}'
    ${read('172.17.0.1:81')}; ${read('172.17.0.3:80')}
    echo | ip netns exec c2 socat -t 60 - UDP:b.test:9`);
  expect(stdout).toBe('neighbour\nrig\nhello /xrig\nneighbour\n');
  expect(refused).toMatchObject([{ host: 'b.test', port, reason: 'not_allowed' }]);
  expect(stderr).toContain('Connection refused');
});

describe.runIf(EVERYTHING)('a real engine', () => {
  const registry = sharedRegistry();
  const ENGINES = {
    docker: 'docker.io docker-compose',
    podman: '--no-install-recommends podman nftables aardvark-dns podman-compose',
  };

  test.each(Object.keys(ENGINES))('%s pulls, runs and composes', { timeout: 1_800_000 }, async (engine) => {
    const untilUp = `timeout 300 sh -c 'until ${engine} info >/dev/null 2>&1; do sleep 1; done'`;
    const { port } = await httpServer();
    await registry.push('box', [await busyboxImage()]);
    const registryHost = `a.test:${registry.host.split(':')[1]}`;
    const image = `${registryHost}/box`;
    const rig = await home.rig({ memory: '2GB', lasting: true, steps: false, allow: ['apt', `a.test:${port}`] });
    const files = {
      // The test's registry has no TLS.
      '/etc/docker/daemon.json': JSON.stringify({ 'insecure-registries': [registryHost] }),
      '/etc/containers/registries.conf.d/test.conf': `[[registry]]\nlocation = "${registryHost}"\ninsecure = true\n`,
      'compose.yaml': JSON.stringify({ services: { web: { image, command: 'httpd -f -h /www', ports: ['8080:80'] } } }),
    };
    for (const [path, content] of Object.entries(files)) await rig.act({ action: 'write_file', path, content });
    await run(rig, `apt-get update; apt-get install -qq -y ${ENGINES[engine]}; ${untilUp}`);

    expect((await rig.exec(`${engine} pull ${image}`)).refused).toMatchObject([{ rule: registryHost }]);
    await rig.changeEgress({ add: [registryHost] });
    const fetched = await rig.exec(
      `${engine} run --rm ${image} sh -c 'wget -qO- a.test:${port}/x; wget b.test:${port}'`,
    );
    expect(fetched).toMatchObject({ stdout: 'hello /x', refused: [{ host: 'b.test' }] });

    await run(rig, `${engine} compose up -d`);
    const inNetwork = `${engine} run --rm --network workspace_default ${image}`;
    expect(await run(rig, `${inNetwork} wget -qO- http://web/ http://a.test:${port}/x`)).toBe(
      'from a container\nhello /x',
    );
    await expect.poll(async () => (await rig.ports()).map((each) => each.guest_port)).toContain(8080);
    const { url } = (await rig.ports()).find((each) => each.guest_port === 8080);
    expect(await (await fetch(url)).text()).toBe('from a container\n');
    const [fork] = await rig.fork();
    await using copy = fork;
    expect(await run(copy, 'curl -s localhost:8080')).toBe('from a container\n');

    // As from an image that has the engine.
    await Promise.allSettled([rig.exec('sync; /.rigyard/rt/bin/busybox reboot -f')]);
    await expect.poll(async () => (await rig.info()).state).toBe('hibernated');
    if (engine === 'docker')
      expect(await run(rig, `${untilUp} >/dev/null; docker run --rm ${image} sh -c "echo up"`)).toBe('up\n');
  });
});
