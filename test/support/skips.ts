import ts from 'typescript';

/** Other conditions depend on the host, such as its architecture. */
const SKIPPING = /\.(skip|todo|fails)\b|EVERYTHING|RIGYARD_TEST_/;

/** Whether a default run skips the test or the suite, in that source, whose title has these words. */
export function isSkippedByDefault(source: string, title: string) {
  const file = ts.createSourceFile('test.ts', source, ts.ScriptTarget.Latest, true);
  const at = source.indexOf(title);
  const constants = new Map<string, string>();
  const conditions: string[] = [];
  const visit = (node: ts.Node) => {
    if (ts.isVariableDeclaration(node) && node.initializer && !ts.isFunctionLike(node.initializer))
      constants.set(node.name.getText(), node.initializer.getText());
    const holdsTitle = node.pos <= at && at < node.end;
    if (holdsTitle && ts.isIfStatement(node)) conditions.push(node.expression.getText());
    // A table of `each` may have fewer rows by default, and the test still runs.
    if (holdsTitle && ts.isCallExpression(node)) conditions.push(node.expression.getText().split('.each')[0]);
    node.forEachChild(visit);
  };
  visit(file);
  // It grows as it is read, so a condition is found behind any number of constants.
  const texts = new Set(conditions);
  for (const text of texts) for (const name of text.match(/\w+/g) ?? []) texts.add(constants.get(name) ?? '');
  return [...texts].some((text) => SKIPPING.test(text));
}
