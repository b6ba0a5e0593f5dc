// Holds an MCP client's connection while a checkout is set up, and then passes it to the real `rigyard mcp`.
// Descriptor 3 has the output of scripts/prepare, and then the line "status N".
// Usage: main.mjs LINE_ALREADY_READ CLI ARGUMENT...
import { spawn } from 'node:child_process';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { Standby } from './standby.mjs';

const KEPT_LINES = 10;
const [firstLine, ...command] = process.argv.slice(2);

const send = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);
const standby = new Standby(send);
const client = createInterface({ input: process.stdin });
let server;
let hasLeft = false;

client.on('line', (line) => (server ? server.stdin.write(`${line}\n`) : standby.receive(line)));
client.on('close', () => {
  hasLeft = true;
  // Set-up goes on without this process. With no greeting this was no client, and may be waiting for `--help`.
  if (server) server.stdin.end();
  else if (standby.greeting) process.exit(0);
});

/** Gives the last of its output if it failed. */
async function followSetUp() {
  const output = [];
  const succeeded = (line) => {
    if (/^status \d+$/.test(line)) return line === 'status 0';
    if (line.startsWith('rigyard: ')) standby.stage = line.slice('rigyard: '.length);
    if (line) console.error(line);
    output.push(line);
    return false;
  };
  if (succeeded(firstLine)) return undefined;
  for await (const line of createInterface({ input: new Socket({ fd: 3, writable: false }) }))
    if (succeeded(line)) return undefined;
  return output.slice(-KEPT_LINES).join('\n').trim();
}

function handOver() {
  const { greeting } = standby;
  server = spawn(process.execPath, command, { stdio: ['pipe', 'pipe', 'inherit'] });
  server.once('close', (status) => process.stdout.write('', () => process.exit(status ?? 1)));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => server.kill(signal));
  // Its exit tells why it stopped reading.
  server.stdin.on('error', () => {});

  // The client has had its answer to the greeting, so the server's own is dropped.
  let isGreeted = !greeting;
  createInterface({ input: server.stdout }).on('line', (line) => {
    if (isGreeted) return void process.stdout.write(`${line}\n`);
    isGreeted = 'result' in JSON.parse(line);
    // The home's plugins may add tools.
    if (isGreeted) send({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' });
  });
  const opening = greeting ? [greeting, { jsonrpc: '2.0', method: 'notifications/initialized' }] : [];
  for (const line of [...opening.map((each) => JSON.stringify(each)), ...standby.handOver()])
    server.stdin.write(`${line}\n`);
  if (hasLeft) server.stdin.end();
}

const failure = await followSetUp();
if (failure === undefined) handOver();
else {
  standby.fail(failure);
  process.exitCode = 1;
}
