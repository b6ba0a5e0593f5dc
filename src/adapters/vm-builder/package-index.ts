/** A paragraph of a Debian control file. */
export type Fields = Partial<Record<string, string>>;

/** A field goes on in the lines that start with a space. */
export function fieldsOf(paragraph: string): Fields {
  const fields = paragraph.matchAll(/^([\w-]+):(.*(?:\n .*)*)/gm);
  return Object.fromEntries([...fields].map(([, name, value = '']) => [name, value.trim()]));
}

/** Each of a field's relations, as the names that would satisfy it. One release fits together, so versions are dropped. */
function relationsIn(field = ''): string[][] {
  return field
    .split(',')
    .map((relation) => relation.split('|').flatMap((each) => /[^\s:(]+/.exec(each) ?? []))
    .filter((names) => names.length > 0);
}

export const dependenciesOf = (fields: Fields): string[][] => [
  ...relationsIn(fields['Pre-Depends']),
  ...relationsIn(fields.Depends),
];

/** A `Packages` file. It has some 70,000 paragraphs, of which only those that are asked for are parsed. */
export class PackageIndex {
  private readonly paragraphs = new Map<string, string>();

  constructor(text: string) {
    for (const paragraph of text.split('\n\n')) {
      const name = /^Package: (\S+)/m.exec(paragraph)?.[1];
      if (name) this.paragraphs.set(name, paragraph);
    }
  }

  get(name: string): Fields {
    const paragraph = this.paragraphs.get(name);
    if (!paragraph) throw new Error(`The mirror has no package ${name}.`);
    return fieldsOf(paragraph);
  }

  /** The packages that every other may count on without saying so. */
  essential(): string[] {
    return [...this.paragraphs].filter(([, text]) => text.includes('\nEssential: yes')).map(([name]) => name);
  }

  /** Those packages, and all that they depend on. Among alternatives, the first that exists is taken. */
  withDependencies(names: readonly string[]): Fields[] {
    const chosen: Fields[] = [];
    const provided = new Set<string>();
    const add = (name: string): void => {
      const fields = this.get(name);
      chosen.push(fields);
      for (const each of [name, ...relationsIn(fields.Provides).flat()]) provided.add(each);
    };
    for (const name of new Set(names)) add(name);
    for (const fields of chosen) {
      for (const choices of dependenciesOf(fields)) {
        if (!choices.some((name) => provided.has(name)))
          add(choices.find((name) => this.paragraphs.has(name)) ?? choices.join(' or '));
      }
    }
    return chosen;
  }
}
