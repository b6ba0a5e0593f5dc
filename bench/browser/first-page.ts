import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { z } from 'zod';
import type { Accelerator } from '../../src/adapters/qemu/host-qemu.js';
import type { Guest } from '../../src/plugin/guest.js';
import { EMULATED_PACE } from '../../src/surfaces/shared/picture/measures.js';
import { GUEST_BUSYBOX } from '../../src/protocol/guest-services.js';
import { stepReply } from '../../src/surfaces/browser/replies.js';
import type { DriverRequest } from '../../src/surfaces/browser/wire.js';
import { coldBootMs } from '../cold-boot.js';
import { type Figure, median, ratio } from '../figures.js';
import { makeHome, serve } from '../home.js';

const OPENS = 5;
const COLD_BOOTS = 3;
const PAGE = '<!doctype html><title>First</title><h1>First page</h1><input><button>Go</button>';

/** A machine without a server has no gate, so the page comes from inside it, which is if anything quicker. */
async function loadPage(guest: Guest): Promise<void> {
  const ask = (request: DriverRequest): Promise<unknown> =>
    guest.call('driver', { name: 'browser', request }, z.unknown());
  await guest.call('file.write', { path: 'index.html' }, z.unknown(), { body: Buffer.from(PAGE) });
  await guest.call('job.start', { argv: [GUEST_BUSYBOX, 'httpd', '-f', '-p', '127.0.0.3:80'] }, z.unknown());
  await guest.call('brief', { env: {}, files: {}, certificates: '\n', host_ports: [] }, z.unknown());
  await ask({ op: 'begin', engine: 'chromium', pace: EMULATED_PACE });
  const input = { url: 'http://127.0.0.3/', timeout_ms: 300_000 };
  const { news } = stepReply.parse(
    await ask({ op: 'step', action: 'navigate', input, reader: '', reports: true, mayMutate: true }),
  );
  if (news?.page.title !== 'First') throw new Error('The cold browser did not load the page.');
}

export async function firstPageFigures(): Promise<Figure[]> {
  const site = createServer((_request, reply) => reply.setHeader('content-type', 'text/html').end(PAGE));
  await once(site.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = site.address() as AddressInfo;
  using places = makeHome();
  await using server = await serve(places);
  const request = { surface: 'browser', host_ports: [port] };
  const accelerator = (await (await server.yard.open(request, { onStage: console.error })).close())
    .accelerator as Accelerator;

  const [opens, coldBoots]: [number[], number[]] = [[], []];
  for (let round = 0; round < OPENS; round++) {
    const start = performance.now();
    await using rig = await server.yard.open(request);
    const { title } = await rig.act({ action: 'navigate', url: `localhost:${port}` });
    if (title !== 'First') throw new Error('The rig did not load the page.');
    opens.push(performance.now() - start);
  }
  for (let round = 0; round < COLD_BOOTS; round++)
    coldBoots.push(await coldBootMs(places, accelerator, 'chromium', loadPage));
  return [
    ratio(
      `cold boot to first page, over open to first page (${accelerator})`,
      [median(coldBoots), median(opens)],
      'ms',
      { least: 5 },
    ),
  ];
}
