import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { serve, SETTINGS } from '../server.js';

/** What it counts is in its memory alone. */
const COUNTER = 'n=0; while read -r _; do echo "count $((++n))"; done';
const WHO = 'head -c 16 /dev/urandom | od -An -tx1; cat /etc/machine-id; hostname';

export async function sh(rig, command: string) {
  const { exit_code, stdout, stderr } = await rig.exec(command);
  assert.equal(exit_code, 0, `${command}: ${stderr}`);
  return stdout.trim();
}

/** Has the rig's counter count one more. */
export async function count(rig) {
  await rig.act({ action: 'job_input', job: 1, stdin: '\n' });
  const { output } = await rig.act({ action: 'job_read', job: 1, wait_ms: 600_000 });
  return Number(/^count (\d+)\n$/.exec(output)?.[1]);
}

export async function startCounter(rig) {
  await rig.act({ action: 'job_start', command: COUNTER });
  assert.equal(await count(rig), 1);
}

export async function eventsOf(rig, type: string) {
  const found = [];
  for await (const event of rig.history()) if (event.type === type) found.push(event.data);
  return found;
}

/* Checks that several hosts share. Each gets the state of its row, which starts with only the `host`. */

export async function template({ host }) {
  await host.configure(SETTINGS);
  await host.run(['rigyard', 'setup', 'terminal']);
  assert.match(await host.run(['ls', '.cache/rigyard']), /^template-terminal-/m);
}

export async function open(state) {
  state.server = await serve(state.host);
  state.rig = await state.server.yard.open({ surface: 'terminal', allow: ['a.test:*'] });
  assert.equal((await state.rig.info()).state, 'ready');
  assert.equal((await state.host.machines()).length, 1);
}

export async function exec({ host, rig }) {
  assert.equal(await sh(rig, 'uname -m'), host.processor);
  await rig.upload('/workspace/seven.c', Buffer.from('int main(void) { return 7; }\n'));
  assert.equal((await rig.exec('cc seven.c && ./a.out')).exit_code, 7);
  await startCounter(rig);
}

export async function gate({ host, rig }) {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    response.end('hello');
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const port = await host.tunnel('-R', server.address().port);
  assert.equal(await sh(rig, `curl -fsS http://a.test:${port}/allowed`), 'hello');
  const refused = await rig.exec(`curl -fsS http://b.test:${port}/refused`);
  assert.notEqual(refused.exit_code, 0);
  assert.match(refused.text, /b\.test/);
  assert.deepEqual(asked, ['/allowed']);
  server.close();
}

export async function fork({ rig }) {
  await sh(rig, 'head -c 3M /dev/urandom | tee on-disk >/dev/shm/in-memory; sync');
  const before = await count(rig);
  const [copy] = await rig.fork({ count: 1 });
  assert.equal((await eventsOf(rig, 'ActionEnded')).at(-1).result.method, 'dirty_pages');
  assert.deepEqual([await count(copy), await count(copy), await count(rig)], [before + 1, before + 2, before + 1]);
  await sh(copy, 'echo 3 >/proc/sys/vm/drop_caches; cmp on-disk /dev/shm/in-memory && rm on-disk');
  await sh(rig, 'cmp on-disk /dev/shm/in-memory');
  const identities = `${await sh(rig, WHO)}\n${await sh(copy, WHO)}`.split('\n');
  assert.equal(new Set(identities).size, 6);
  await copy.close();
}

export async function stop({ host, server }) {
  const { status, stderr } = await server.stop();
  assert.equal(status, 0, stderr);
  assert.deepEqual(await host.machines(), []);
}
