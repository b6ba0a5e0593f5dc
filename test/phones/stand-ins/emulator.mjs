// Stands in for the SDK's `emulator`: a console on its port, adbd on the next, and Android's shell, mksh, behind that.
// Usage: emulator.mjs SDK_FOLDER ADB_SERVER_PORT ARGUMENTS. With `-state`, adbd is offline or unauthorized, and with
// `-physical`, it has no console and waits for `adb connect`. Port 0 is any. It prints its port once it listens.
import { once } from 'node:events';
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { spawnGroup } from '../../../dist/adapters/host/process-group.js';
import { serveAdb } from './adbd.mjs';

const [sdk, serverPort, ...args] = process.argv.slice(2);
const option = (flag) => (args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined);
const names = readdirSync(join(sdk, 'avd'));
const name = option('-avd');

function fail(message) {
  console.error(message);
  process.exit(1);
}

if (args.includes('-list-avds')) {
  console.log(['INFO    | Storing crashdata in: /tmp/emu-crash.db, detection is enabled', ...names].join('\n'));
  process.exit();
}
if (!names.includes(name)) fail(`ERROR        | Unknown AVD name [${name}], use -list-avds to see valid list.`);
const trouble = readFileSync(join(sdk, 'avd', name), 'utf8');
if (trouble) fail(trouble);

const held = [];
const device = {
  state: option('-state') ?? 'device',
  running: true,
  whenRunning: (work) => (device.running ? work() : held.push(work)),
  // A bwrap that is killed as it starts leaves its child waiting for ever.
  shell: (line) =>
    spawnGroup(['bwrap', ...enclosure, '/bin/mksh', '-c', line], ['pipe', 'pipe', 'pipe'], {
      env: { PATH: '/system/bin:/usr/bin:/bin', HOME: '/' },
    }),
};

function answer(line) {
  if (line === 'avd name') return `${name}\r\nOK`;
  if (line === 'avd status') return `virtual device is ${device.running ? 'running' : 'stopped'}\r\nOK`;
  if (line !== 'avd start' && line !== 'avd stop') return "KO: unknown command, try 'help'";
  if (device.running === (line === 'avd start'))
    return `KO: virtual device already ${device.running ? 'running' : 'stopped'}`;
  device.running = !device.running;
  for (const work of held.splice(0)) work();
  return 'OK';
}

function serveConsole(socket) {
  const token = readFileSync(join(sdk, '.emulator_console_auth_token'), 'utf8');
  let known = false;
  socket.write('Android Console: Authentication required\r\nOK\r\n');
  const lines = createInterface(socket).on('error', () => {});
  lines.on('line', (line) => {
    if (line === 'quit') socket.end();
    else if (known) socket.write(`${answer(line.trim())}\r\n`);
    else if ((known = line === `auth ${token}`))
      socket.write("Android Console: type 'help' for a list of commands\r\nOK\r\n");
    else socket.write("KO: unknown command, try 'help'\r\n");
  });
}

const listening = async (server, port) => (
  await once(server.listen(port, '127.0.0.1'), 'listening'), server.address().port
);
const consoleServer = createServer(serveConsole);
const adbd = createServer();

async function takePorts(wanted) {
  const port = await listening(consoleServer, wanted);
  if (await listening(adbd, port + 1).catch(() => false)) return port;
  consoleServer.close();
  return wanted === 0
    ? takePorts(0)
    : fail(`ERROR        | It seems too many emulator instances are running on this machine.`);
}

const port = await takePorts(Number(option('-port')));
const root = join(args.includes('-read-only') ? process.env.ANDROID_TMP : sdk, String(port));
for (const folder of ['data/local/tmp', 'system']) mkdirSync(join(root, folder), { recursive: true });
const enclosure = [
  '--unshare-all',
  '--die-with-parent',
  '--dev',
  '/dev',
  '--ro-bind',
  '/usr',
  '/usr',
  '--ro-bind',
  '/etc',
  '/etc',
  ...['/bin', '/lib', '/lib64']
    .filter(existsSync)
    .flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path],
    ),
  '--bind',
  join(root, 'data'),
  '/data',
  '--bind',
  join(root, 'system'),
  '/system',
];

const [{ androidPrograms, BROWSER }, { servePrograms }, { Screen }] = await Promise.all(
  ['./android-programs.mjs', './programs.mjs', './screen.mjs'].map((module) => import(module)),
);
// A socket's path is short, and that of a rig's folder is not.
process.chdir(root);
await servePrograms(
  'system',
  androidPrograms(new Screen(360, 800, 3, ['com.android.settings', BROWSER]), root),
  '/system',
);

let connections = 0;
adbd.on('connection', (socket) => {
  connections++;
  serveAdb(
    socket.on('close', () => connections--),
    device,
  );
});

/** The tests' adb server scans no ports, so it is told again whenever it has lost this device. */
function announce() {
  const request = `host:emulator:${port + 1}`;
  if (connections > 0 || args.includes('-physical')) return;
  connect(Number(serverPort), '127.0.0.1')
    .on('error', () => {})
    .end(request.length.toString(16).padStart(4, '0') + request)
    .resume();
}
announce();
setInterval(announce, 100);
console.log(port);
