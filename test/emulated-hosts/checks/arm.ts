import assert from 'node:assert/strict';
import { exec, fork, gate, open, stop, template } from './rigs.js';

/** The Arm package built these beforehand. The next checks boot them. */
async function kitAndImage({ host }) {
  const entries = (await host.run(['ls', '.cache/rigyard'])).split('\n');
  const built = [];
  for (const entry of entries) {
    const { name, arch } = JSON.parse(await host.run(['cat', `.cache/rigyard/${entry}/image.json`]));
    built.push(`${name} ${arch}`);
  }
  assert.deepEqual(built, ['kit arm64', 'terminal arm64']);
}

export const ARM = {
  'kit and image': kitAndImage,
  template,
  open,
  exec,
  'the gate': gate,
  'fork by dirty pages': fork,
  'a stop leaves no machine': stop,
};
