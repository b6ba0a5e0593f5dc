import { readFileSync } from 'node:fs';
import ts from 'typescript';
import { packageFile } from '../../src/adapters/host/package-files.js';
import { table } from './table.js';

/** Each class of the SDK, with its file and the name by which the examples hold one. */
const CLASSES = [
  ['Rigyard', 'rigyard', 'yard'],
  ['Rig', 'rig', 'rig'],
  ['Files', 'files', 'rig.files'],
  ['Jobs', 'jobs', 'rig.jobs'],
  ['Job', 'jobs', 'job'],
  ['Terminal', 'terminal', 'terminal'],
  ['Picture', 'picture', 'picture'],
  ['Recording', 'recording', 'rig.recording'],
  ['Checkpoint', 'checkpoint', 'checkpoint'],
  ['Rescue', 'rescue', 'rescue'],
  ['Images', 'images', 'images'],
] as const;

const oneLine = (text: string): string => text.replaceAll(/\s+/g, ' ').trim();

function commentOf(node: ts.Node): string {
  const comments = ts.getJSDocCommentsAndTags(node).filter((each) => ts.isJSDoc(each));
  return oneLine(comments.map(({ comment }) => ts.getTextOfJSDocComment(comment)).join(' '));
}

function parameterOf({ name, type, initializer, questionToken }: ts.ParameterDeclaration): string {
  const optional = (initializer ?? questionToken) ? '?' : '';
  return `${ts.isIdentifier(name) ? name.text : 'options'}${optional}${type ? `: ${type.getText()}` : ''}`;
}

function isPublic(member: ts.ClassElement): member is ts.MethodDeclaration {
  const isInternal = ts.getJSDocTags(member).some(({ tagName }) => tagName.text === 'internal');
  return ts.isMethodDeclaration(member) && ts.isIdentifier(member.name) && !isInternal;
}

/** A table of methods for each class, from their signatures and comments. */
export function sdkReference(): string {
  const sections = CLASSES.map(([name, file, holder]) => {
    const text = readFileSync(packageFile(`src/client/${file}.ts`), 'utf8');
    const { statements } = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
    const declared = statements.filter(ts.isClassDeclaration).find((each) => each.name?.text === name);
    if (!declared) throw new Error(`${file}.ts has no class ${name}.`);
    const rows = declared.members
      .filter(isPublic)
      .map((method) => [
        `\`${holder}.${method.name.getText()}(${oneLine(method.parameters.map(parameterOf).join(', '))})\``,
        `\`${oneLine(method.type?.getText() ?? '')}\``,
        commentOf(method),
      ]);
    return `### ${name}\n\n${commentOf(declared)}\n\n${table(['call', 'returns', 'meaning'], rows)}`;
  });
  return sections.join('\n\n');
}
