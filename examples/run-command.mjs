import { connect } from 'rigyard/local';

const yard = await connect(); // finds this computer's server, or starts it
const rig = await yard.open({ surface: 'terminal', worktree: '.' });
try {
  await rig.files.write('hello.c', 'int main() { return 7; }');
  const { exit_code } = await rig.exec('cc --version && cc hello.c && ./a.out', { onStdout: console.log });
  console.log(`It exited with ${exit_code}.`);
} finally {
  await rig.close({ discard: true });
}
