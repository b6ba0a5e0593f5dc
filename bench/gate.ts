import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Rig, Rigyard } from '../src/client/index.js';
import { sendAll } from '../src/protocol/link.js';
import { standInRegistry, VITE_PROJECT } from '../test/support/registry.js';
import { bareMachine, MB, megabytes } from './bare-machine.js';
import { type Figure, median, ratio, timeMs } from './figures.js';
import { makeHome, serve } from './home.js';

const HOST = 'outside.test';
const INSTALLS = 7;
const TRANSFERS = 3;
const TRANSFER_MB = { jail: 512, qemu: 64 };
const INSTALL = 'rm -rf node_modules package-lock.json ~/.npm; npm install --no-audit --no-fund --no-update-notifier';

/** Serves, inside the rig, the replies that were recorded outside it. */
const REPLAY = `
  const replies = new Map(JSON.parse(fs.readFileSync('/replies.json')).map(([url, status, body]) => [url, [status, Buffer.from(body, 'base64')]]));
  http.createServer(({ url }, reply) => reply.writeHead(replies.get(url)[0]).end(replies.get(url)[1])).listen(process.argv[1], () => console.log('up'));`;

async function run(rig: Rig, command: string): Promise<void> {
  const { exit_code, stderr } = await rig.exec(command);
  if (exit_code !== 0) throw new Error(`${command} failed: ${stderr}`);
}

async function installFigure(yard: Rigyard, port: number, urls: ReadonlySet<string>): Promise<Figure> {
  const open = async (allow: string[]): Promise<Rig> => {
    const rig = await yard.open({ surface: 'terminal', backend: 'jail', allow, forward_ports: false });
    const files = { ...VITE_PROJECT, '.npmrc': `registry=http://${HOST}:${port}/\n` };
    for (const [path, content] of Object.entries(files)) await rig.upload(path, content);
    return rig;
  };
  await using gated = await open([`${HOST}:${port}`]);
  await using alone = await open([]);
  await run(gated, INSTALL);

  const replies = [];
  // Each fetch is recorded in `urls` too, so the loop reads a copy.
  const fetchedByRig = [...urls];
  for (const url of fetchedByRig) {
    const reply = await fetch(`http://127.0.0.1:${port}${url}`);
    const bytes = Buffer.from(await reply.arrayBuffer());
    const body = url.endsWith('.tgz') ? bytes : Buffer.from(String(bytes).replaceAll('127.0.0.1', HOST));
    replies.push([url, reply.status, body.toString('base64')]);
  }
  await alone.upload('/replies.json', JSON.stringify(replies));
  await run(alone, `echo 127.0.0.1 ${HOST} >>/etc/hosts`);
  const { job } = await alone.act({ action: 'job_start', argv: ['node', '-e', REPLAY, String(port)] });
  await alone.act({ action: 'job_read', job, wait_ms: 60_000 });
  await run(alone, INSTALL);

  const [through, without]: [number[], number[]] = [[], []];
  for (let round = 0; round < INSTALLS; round++) {
    through.push(await timeMs(() => run(gated, INSTALL)));
    without.push(await timeMs(() => run(alone, INSTALL)));
  }
  return ratio(
    '`npm install` through the gate, over the same without the gate (jail)',
    [median(through), median(without)],
    'ms',
    {
      most: 1.3,
    },
  );
}

async function throughputFigure(yard: Rigyard, backend: keyof typeof TRANSFER_MB, port: number): Promise<Figure> {
  await using rig = await yard.open({ surface: 'terminal', backend, allow: [`${HOST}:${port}`] });
  const size = TRANSFER_MB[backend];
  const rate = async (transfer: () => Promise<unknown>): Promise<number> => {
    const times: number[] = [];
    for (let round = 0; round <= TRANSFERS; round++) times.push(await timeMs(transfer));
    return (size * 1000) / median(times.slice(1));
  };
  const gate = await rate(() => run(rig, `curl -fsS -o /dev/null http://${HOST}:${port}/zeros/${size}`));
  await using bare = await bareMachine(backend);
  const link = await rate(async () => {
    const stream = bare.link.open('exec', { argv: ['bash', '-c', 'cat >/dev/null'] });
    await sendAll(stream, megabytes(size));
    await stream.readMessage();
  });
  return ratio(`throughput of the gate, over the link's (${backend})`, [gate, link], 'MB/s');
}

export async function gateFigures(): Promise<Figure[]> {
  const registry = standInRegistry();
  const urls = new Set<string>();
  const outside = createServer((request, response) => {
    const [, count] = /^\/zeros\/(\d+)$/.exec(request.url ?? '') ?? [];
    if (count) return void response.end(Buffer.alloc(Number(count) * MB));
    urls.add(request.url ?? '');
    registry(request, response);
  });
  await once(outside.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = outside.address() as AddressInfo;

  using places = makeHome(`[gate.hosts]\n"${HOST}" = "127.0.0.1"\n`);
  await using server = await serve(places);
  return [
    await installFigure(server.yard, port, urls),
    await throughputFigure(server.yard, 'jail', port),
    await throughputFigure(server.yard, 'qemu', port),
  ];
}
