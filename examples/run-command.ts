import { Rigyard } from 'rigyard';

const yard = new Rigyard(); // from RIGYARD_URL and RIGYARD_TOKEN
await using rig = await yard.open({ surface: 'terminal' });
const { stdout } = await rig.exec('cc --version');
console.log(stdout);
