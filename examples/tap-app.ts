// Usage: tap-app.ts APK PACKAGE BUTTON, in the project's folder
import { Rigyard } from 'rigyard';

const [path = '', app = '', button = ''] = process.argv.slice(2);
await using rig = await new Rigyard().open({ surface: 'android', worktree: process.cwd() });
await rig.act({ action: 'install_apk', path });
await rig.act({ action: 'start_app', app });
const { elements } = await rig.act({ action: 'ui_dump' });
const found = elements.find(({ name }) => name === button);
if (!found) throw new Error(`The screen has no ${button}.`);
console.log((await rig.act({ action: 'tap', ref: found.ref })).text);
