import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext, type TlsOptions } from 'node:tls';
import { issue, makeAuthority } from '../src/adapters/relay/certificates.js';
import { type Figure, median, ratio } from './figures.js';
import { makeHome, serve } from './home.js';

const HOSTS = ['secret.test', 'relayed.test'];
const REPLIES = 21;
const EVENTS = 100;
const EVENT_GAP_MS = 10;

/** Runs in a jail, which has the host's clock. Each event says when it was sent. The first round only warms up. */
const READER = `
  const msSince = (start) => Number(process.hrtime.bigint() - BigInt(start)) / 1e6;
  const sides = process.argv.slice(1).map((url) => ({ url, events: [], firsts: [] }));
  for (let round = 0; round <= ${REPLIES}; round++) {
    for (const side of round % 2 ? sides : sides.toReversed()) {
      const start = process.hrtime.bigint();
      const firsts = [];
      for await (const bytes of (await fetch(side.url, { method: 'POST', headers: { 'x-api-key': process.env.KEY } })).body) {
        firsts.push(msSince(start));
        for (const [, sent] of Buffer.from(bytes).toString().matchAll(/"sent":(\\d+),/g)) if (round) side.events.push(msSince(sent));
      }
      if (round) side.firsts.push(firsts[0]);
    }
  }
  console.log(JSON.stringify(sides));`;

async function streamEvents(response: ServerResponse): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (let event = 0; event < EVENTS; event++) {
    response.write(
      `event: delta\ndata: {"sent":${process.hrtime.bigint()},"text":"a few more words of the reply"}\n\n`,
    );
    await sleep(EVENT_GAP_MS);
  }
  response.end();
}

export async function streamFigures(): Promise<Figure[]> {
  const authority = await makeAuthority({ name: 'Bench CA' });
  const SNICallback: TlsOptions['SNICallback'] = (name, done) =>
    void issue(authority, name).then((pair) => done(null, createSecureContext(pair)));
  const model = createServer({ SNICallback }, (_request, response) => void streamEvents(response));
  await once(model.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = model.address() as AddressInfo;

  using places = makeHome(`[gate.hosts]\n${HOSTS.map((host) => `"${host}" = "127.0.0.1"\n`).join('')}`);
  const caFile = join(places.home, 'ca.pem');
  writeFileSync(caFile, authority.cert);
  await using server = await serve(places, { NODE_EXTRA_CA_CERTS: caFile });
  const allow = HOSTS.map((host) => `${host}:${port}`);
  await server.yard.setSecret('KEY', { value: `sk-bench-${'k3y'.repeat(33)}`, hosts: allow.slice(0, 1) });
  await using rig = await server.yard.open({ surface: 'terminal', backend: 'jail', allow });
  const urls = allow.map((host) => `https://${host}/`);
  const { exit_code, stdout, stderr } = await rig.exec(['node', '--input-type=module', '-e', READER, ...urls]);
  if (exit_code !== 0) throw new Error(`The reader failed: ${stderr}`);

  type Side = Record<'events' | 'firsts', number[]>;
  const [secret, relayed]: [Side, Side] = JSON.parse(stdout);
  const medians = (what: keyof Side): [number, number] => [median(secret[what]) * 1000, median(relayed[what]) * 1000];
  return [
    ratio('delay of a streamed event from a host with a secret, over a relayed one (jail)', medians('events'), 'µs', {
      most: 1.2,
    }),
    ratio('request to first event, from a host with a secret, over a relayed one (jail)', medians('firsts'), 'µs'),
  ];
}
