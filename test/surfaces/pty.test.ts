import { describe, expect, onTestFinished, test } from 'vitest';
import { sharedServer, USUAL_BACKENDS } from '../support/home.js';

async function attach(rig, options = {}) {
  const terminal = await rig.terminal(options);
  onTestFinished(() => terminal[Symbol.dispose]());
  const seen = { text: '', events: [] };
  const ended = (async () => {
    for await (const event of terminal) {
      if (event.type === 'output') seen.text += Buffer.from(event.bytes).toString();
      else seen.events.push(event);
    }
  })().catch((error) => error);
  return { terminal, seen, ended, shows: (text) => expect.poll(() => seen.text).toContain(text) };
}

describe.each(USUAL_BACKENDS)('terminals on %s', (_backend, settings) => {
  const home = sharedServer(settings);

  test("the size follows a resize, SIGWINCH arrives, and the image's variables are set", async () => {
    const { terminal, shows } = await attach(await home.rig(), { cols: 90, rows: 30 });
    await terminal.write(
      `echo $LANG; bash -c 'trap "stty size; exit" WINCH; stty size; while :; do sleep 0.1; done'\r`,
    );
    await shows('30 90');
    await terminal.resize(132, 43);
    await shows('43 132');
    await shows('C.UTF-8');
  });

  test('a shell survives a park while it streams and a disconnect, redraws, and tells its exit', async () => {
    const rig = await home.rig();
    const first = await attach(rig);
    await first.terminal.write('kept=$((6 * 7)); echo mark$kept\r');
    await first.shows('mark42');
    await first.terminal.write(
      'while [ ! -e stop ]; do echo tick$((++n)); sleep 0.05; done; clear; echo stopped at mark$kept\r',
    );
    await first.shows('tick2');
    await rig.park();
    await rig.exec('touch stop');
    await first.shows('stopped at mark42');
    first.terminal[Symbol.dispose]();
    await rig.park();

    const second = await attach(rig);
    await second.shows('mark42');
    await second.terminal.write('exit $kept\r');
    await second.ended;
    expect(second.seen.events).toMatchObject([{ type: 'exit', exit_code: 42 }]);
  });

  test('an agent can work vim, and interrupt a command', async () => {
    const rig = await home.rig();
    const keys = (fields) => rig.act({ action: 'pty_keys', wait_ms: 120_000, ...fields });
    await keys({ text: 'vim note.txt\n', wait_for: '[New]' });
    await keys({ text: 'iŽofie 漢字', wait_for: '漢字' });
    await keys({ keys: ['Escape', ':', 'w', 'q', 'Enter'], wait_for: 'vim note.txt' });
    await keys({ text: 'cat note.txt; echo $((1 + 1))nd; sleep 600\n', wait_for: '2nd' });
    expect((await keys({ keys: ['ctrl+c'], wait_for: '^C' })).screen).toContain('Žofie 漢字');
  });
});

describe('sharing a terminal', () => {
  const home = sharedServer();

  test('while a person has control, others see the screen and their keys are refused', async () => {
    const rig = await home.rig();
    const ada = (await home.principal({ name: 'ada', kind: 'person' })).yard.rig(rig.id);
    await ada.takeControl();
    const holder = await attach(ada);
    await holder.shows('#');
    const other = await attach(rig);
    await other.terminal.write('touch intruder\r');
    await expect.poll(() => other.seen.events).toMatchObject([{ type: 'refused', error: { code: 'control_held' } }]);
    await holder.terminal.write('echo files:$(ls | wc -l)\r');
    await other.shows('files:0');
  });

  test('closing the rig ends the view, with the reason', async () => {
    const rig = await home.rig();
    const { shows, ended } = await attach(rig);
    await shows('#');
    await rig.close();
    expect(await ended).toMatchObject({ code: 'rig_closed' });
  });

  test('a bad resize is refused by name, and the view goes on', async () => {
    const { terminal, seen, shows } = await attach(await home.rig());
    await terminal.resize(0, 10);
    await terminal.write('echo $((2 + 2))th\r');
    await shows('4th');
    expect(seen.events[0].error.message).toMatch(/^cols:/);
  });
});
