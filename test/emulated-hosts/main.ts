import { parseArgs } from 'node:util';
import { standInArmHost } from './arm-host.js';
import { bareHost } from './bare-host.js';
import { boot } from './boot.js';
import { ARM } from './checks/arm.js';
import { DEBIAN_13 } from './checks/debian-13.js';
import { KVM } from './checks/kvm.js';
import { NO_APT } from './checks/no-apt.js';
import { Report } from './report.js';

const ROWS = {
  kvm: { start: boot, checks: KVM },
  'debian-13': { start: boot, checks: DEBIAN_13 },
  arm: { start: standInArmHost, checks: ARM },
  'no-apt': { start: bareHost, checks: NO_APT },
};

const { values, positionals } = parseArgs({ options: { hold: { type: 'boolean' } }, allowPositionals: true });
const unknown = positionals.find((name) => !Object.hasOwn(ROWS, name));
if (unknown) {
  console.error(`There is no host called ${unknown}. Choose from ${Object.keys(ROWS).join(', ')}.`);
  process.exit(2);
}
// An exit ends the host.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(1));

const report = new Report();
let running;
for (const [row, { start, checks }] of Object.entries(ROWS)) {
  if (positionals.length > 0 && !positionals.includes(row)) continue;
  if (running?.start !== start) {
    running?.host[Symbol.dispose]();
    running = undefined;
  }
  const state = { host: running?.host };
  const starts = async () => {
    state.host = await start();
    running = { start, host: state.host };
  };
  if (await report.row(row, running ? checks : { 'the host starts': starts, ...checks }, state)) continue;

  if (values.hold && running) {
    console.error(`The host is held until Ctrl+C. To log in: ${running.host.command(['bash', '-i']).join(' ')}`);
    // Only a timer keeps this process alive for a host that is not a child of it.
    await new Promise(() => setInterval(() => {}, 60_000));
  }
  // A failed row leaves its host in no known state.
  running?.host[Symbol.dispose]();
  running = undefined;
}
console.log(report.totals());
process.exit(report.failed === 0 ? 0 : 1);
