import { spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { escaped } from './screen.mjs';

export const BROWSER = 'com.android.chrome';
const CLASSES = { text: 'TextView', button: 'Button', field: 'EditText', list: 'ScrollView' };
const TYPED_KEYS = { 61: '\t', 62: ' ', 66: '\n', 67: '\b' };

const says = (...lines) => ({ out: lines.map((line) => `${line}\n`).join('') });
const throws = (command, exception) => ({
  err: `\nException occurred while executing '${command}':\njava.lang.${exception}\n`,
  status: 255,
});

function nodeOf({ role, name, value, id = '', focused = false, box, children = [] }, scale) {
  const [left, top, width, height] = box.map((each) => each * scale);
  const attributes = {
    text: role === 'field' ? value || name : name,
    'resource-id': id,
    class: `android.widget.${CLASSES[role]}`,
    'content-desc': '',
    clickable: ['button', 'field'].includes(role),
    enabled: true,
    focused,
    scrollable: role === 'list',
    password: false,
    hint: role === 'field' ? name : '',
    bounds: `[${left},${top}][${left + width},${top + height}]`,
  };
  const written = Object.entries(attributes).map(([key, each]) => `${key}="${escaped(String(each))}"`);
  return `<node ${written.join(' ')}>${children.map((child) => nodeOf(child, scale)).join('')}</node>`;
}

/** Android's own programs. `root` is the device's `/` on the host. Tests set `faults`, through `stand-in`. */
export function androidPrograms(screen, root) {
  const faults = {};
  const settings = { accelerometer_rotation: '1', user_rotation: '0' };
  const keys = [];
  const uidOf = (id) => 10_000 + [...screen.apps.keys()].indexOf(id);
  let bootChecks = 0;

  function pm([verb, ...rest]) {
    const id = rest.at(-1);
    if (verb === 'list') {
      const filter = rest.slice(1).find((word) => !word.startsWith('-')) ?? '';
      const found = [...screen.apps].filter(
        ([each, { system }]) => each.includes(filter) && !(system && rest.includes('-3')),
      );
      return says(...found.map(([each]) => `package:${each}${rest.includes('-U') ? ` uid:${uidOf(each)}` : ''}`));
    }
    if (verb === 'resolve-activity') return says('priority=0 preferredOrder=0 match=0x108000', `${id}/.MainActivity`);
    if (verb === 'install' && rest.includes('-S')) {
      const file = `/data/local/tmp/vmdl${Math.random().toString().slice(2)}`;
      return { script: `head -c ${Number(rest[rest.indexOf('-S') + 1])} >${file}; exec pm install ${file}` };
    }
    if (verb === 'install') {
      const [, found] =
        /package="(.+?)"/.exec(spawnSync('unzip', ['-p', join(root, id), 'AndroidManifest.xml']).stdout) ?? [];
      rmSync(join(root, id));
      if (!found) return { ...says('Failure [INSTALL_PARSE_FAILED_NOT_APK: Failed to parse base.apk]'), status: 1 };
      screen.install(found);
    } else if (verb === 'uninstall') {
      if (screen.apps.get(id)?.system !== undefined) return says('Failure [DELETE_FAILED_INTERNAL_ERROR]');
      screen.uninstall(id);
    } else if (verb === 'clear') screen.install(id, { taps: 0 });
    else return { ...says(`Unknown command: ${verb}`), status: 255 };
    return says('Success');
  }

  function am([verb, ...rest]) {
    if (verb === 'force-stop') return void screen.stop(rest[0]);
    const option = (flag) => (rest.includes(flag) ? rest[rest.indexOf(flag) + 1] : undefined);
    const id = /^https?:/.test(option('-d')) ? BROWSER : option('-n')?.split('/')[0];
    if (!screen.apps.has(id))
      return says('Starting: Intent { }', 'Error: Activity not started, unable to resolve Intent { }');
    screen.start(id, option('-d'));
    return says('Starting: Intent { }', 'Status: ok', 'Complete');
  }

  function input([verb, ...rest]) {
    const numbers = rest.map(Number);
    if (verb === 'text') {
      if (/[^ -~]/.test(rest[0])) return throws('text', 'NullPointerException: Attempt to get length of null array');
      // Further words are ignored.
      screen.type(rest[0].replaceAll('%s', ' '));
    } else if (numbers.some(Number.isNaN)) return throws(verb, 'NumberFormatException');
    else if (verb === 'tap') screen.touch(numbers, numbers, 0);
    else if (verb === 'swipe') screen.touch(numbers.slice(0, 2), numbers.slice(2, 4), numbers[4] ?? 300);
    else if (verb === 'keyevent') {
      keys.push(numbers[0]);
      if ([3, 4].includes(numbers[0])) screen.front = undefined;
      else screen.type(TYPED_KEYS[numbers[0]] ?? '');
    } else return says(`Error: Unknown command: ${verb}`);
    return undefined;
  }

  function uiautomator([, file]) {
    if (faults.dump) return { err: 'ERROR: could not get idle state.\n' };
    const nodes = screen.elements().map((each) => nodeOf(each, screen.scale));
    const head = "<?xml version='1.0' encoding='UTF-8' standalone='yes' ?>";
    writeFileSync(
      join(root, file),
      `${head}<hierarchy rotation="${Number(screen.turned)}">${nodes.join('')}</hierarchy>`,
    );
    return says(`UI hierchary dumped to: ${file}`);
  }

  async function screencap() {
    const png = await screen.png();
    const warning =
      '[Warning] Multiple displays were found, but no display id was specified! Defaulting to the first display found.\n';
    return {
      out: Buffer.concat([Buffer.from(faults.warning ? warning : ''), faults.cutPicture ? png.subarray(0, 2000) : png]),
    };
  }

  function logcat(args) {
    const [, by, number] = /--(uid|pid)=(\d+)/.exec(args.join(' ')) ?? [];
    if (by === 'uid' && faults.level < 31) return { err: 'logcat: Unknown option\n', status: 1 };
    const lines = screen.log.filter(({ app }) => !by || uidOf(app) === Number(number));
    return says(...lines.map(({ app, text }) => `01-01 00:00:00.000 ${uidOf(app)} ${uidOf(app)} I flutter : ${text}`));
  }

  return {
    pm,
    am,
    input,
    uiautomator,
    screencap,
    logcat,
    cmd: ([, ...rest]) => pm(rest),
    wm: () => says(`Physical size: ${screen.natural.map((each) => each * screen.scale).join('x')}`),
    pidof: ([id]) => (screen.apps.get(id)?.running ? says(uidOf(id)) : { status: 1 }),
    // adbd answers well before Android has booted.
    getprop: ([name]) => says(name === 'sys.boot_completed' ? (bootChecks++ > 0 ? '1' : '') : (faults.level ?? 35)),
    settings([, , name, value]) {
      settings[name] = value;
      screen.landscape = settings.accelerometer_rotation === '0' && settings.user_rotation % 2 === 1;
    },
    'stand-in'([changes]) {
      Object.assign(faults, JSON.parse(changes));
      return says(JSON.stringify({ touches: screen.touches, keys }));
    },
  };
}
