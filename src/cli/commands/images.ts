import { createReadStream, statSync } from 'node:fs';
import type { Command } from 'commander';
import type { Images } from '../../client/images.js';
import { findPlaces } from '../../home/places.js';
import type { CustomImage, ImageList } from '../../protocol/images.js';
import { formatSize } from '../../protocol/units.js';
import { addCommand, addWorkspaceCommand } from '../command-tree.js';
import { type JsonFlag, printJson, printResult, printTable, remark, write } from '../output.js';
import { withProgress } from '../progress.js';
import { readSecret } from '../prompt.js';
import { withYard } from '../session.js';

type Flags = JsonFlag & { workspace?: string };

const files = (): Promise<typeof import('../../maintenance/image-files.js')> =>
  import('../../maintenance/image-files.js');
const withImages = <T>({ workspace }: Flags, work: (images: Images) => Promise<T>): Promise<T> =>
  withYard((yard) => work(yard.images({ workspace })));

function printAdded(image: CustomImage, flags: Flags): Promise<void> {
  const { name, digest, used_for } = image;
  const use = used_for.length > 0 ? `New ${used_for.join(' and ')} rigs get it.` : 'A rig gets it with --image.';
  return printResult(flags, image, `${name} is ${digest}. ${use}`);
}

async function printImages({ images, built, logins, tasks }: ImageList): Promise<void> {
  const rows = [
    ...images.map((image) => ({
      ...image,
      id: image.digest.slice(0, 19),
      size: formatSize(image.bytes),
      at: image.added_at,
    })),
    ...built.map(({ id, built_at }) => ({
      name: id,
      source: 'built',
      used_for: [],
      id: null,
      size: null,
      at: built_at,
    })),
  ];
  await printTable(
    rows,
    {
      IMAGE: ({ name }) => name,
      FROM: ({ source }) => source,
      'SET FOR': ({ used_for }) => used_for.join(', ') || null,
      DIGEST: ({ id }) => id,
      SIZE: ({ size }) => size,
      ADDED: ({ at }) => at,
    },
    "There are none yet. `rigyard setup` builds Rigyard's own, and `rigyard image pull` adds yours.",
  );
  for (const { name, state, stage } of tasks) if (state === 'running') remark(`${name} is on its way: ${stage}`);
  for (const { registry, username } of logins) remark(`Logged in to ${registry} as ${username}.`);
}

export function addImageCommands(program: Command): void {
  const image = program.command('image').description("bring your own images, and manage Rigyard's");
  const pull = async (reference: string, kind: string | undefined, flags: Flags): Promise<void> => {
    const pulled = await withImages(flags, (images) =>
      withProgress('getting the image', () => images.pull(reference, { for: kind, onStage: remark })),
    );
    await printAdded(pulled, flags);
  };

  addWorkspaceCommand(image, 'ls', 'list the images').action(async (flags: Flags) => {
    const list = await withImages(flags, (images) => images.list());
    await (flags.json ? printJson(list) : printImages(list));
  });

  addWorkspaceCommand(image, 'pull', 'pull an image from a registry, or update one that was pulled before')
    .argument('<image>', 'such as debian:13 or registry.example.com/team/app:1.2')
    .action((reference: string, flags: Flags) => pull(reference, undefined, flags));

  addWorkspaceCommand(image, 'set', 'pull an image, and give it to new rigs of one kind')
    .argument('<kind>', 'terminal or chromium')
    .argument('<image>')
    .action((kind: string, reference: string, flags: Flags) => pull(reference, kind, flags));

  addWorkspaceCommand(image, 'unset', "give new rigs of that kind Rigyard's own image again")
    .argument('<kind>')
    .action(async (kind: string, flags: Flags) => {
      await withImages(flags, (images) => images.unset(kind));
      await printResult(flags, { kind }, `New ${kind} rigs get Rigyard's own image.`);
    });

  addCommand(image, 'import', 'import a qcow2 disk as the desktop image, or a file that `image export` wrote')
    .argument('<file>')
    .action(async (file: string, flags: Flags) => {
      if (await (await files()).holdsDisk(file)) {
        remark('sending the disk');
        const sending = withImages(flags, (images) =>
          withProgress('importing', (progress) =>
            images.importDesktop(progress.count<Buffer>(createReadStream(file), statSync(file).size), {
              onStage: remark,
            }),
          ),
        );
        return printAdded(await sending, flags);
      }
      remark('reading the file, which takes a minute or so');
      const images = await withProgress('importing', async () => (await files()).importImageFile(findPlaces(), file));
      return printResult(flags, { images }, images.join('\n'));
    });

  image
    .command('prepare')
    .description('print the script that readies a machine for import. Run it there, as root')
    .action(async () => write(process.stdout, await (await files()).prepareScript()));

  addCommand(image, 'export', "write Rigyard's own images to a file, for a host that cannot build them")
    .argument('<file>')
    .argument('[surface...]', 'surfaces or engines', ['terminal'])
    .action(async (file: string, surfaces: string[], flags: JsonFlag) => {
      const images = await withProgress('exporting', async () =>
        (await files()).exportImageFile(findPlaces(), file, surfaces, remark),
      );
      await printResult(flags, { images }, images.join('\n'));
    });

  addWorkspaceCommand(image, 'rm', 'remove an image. Running rigs keep theirs')
    .argument('<image>', 'as `ls` names it, or its digest')
    .action(async (name: string, flags: Flags) => {
      const removed = await withImages(flags, (images) => images.remove(name));
      const text = `${removed} is removed. Running rigs keep it, and new rigs get Rigyard's own image in its place.`;
      await printResult(flags, { removed }, text);
    });

  addCommand(image, 'prune', 'remove the files that no image and no rig needs').action(async (flags: Flags) => {
    const pruned = await withImages(flags, (images) => withProgress('pruning', () => images.prune()));
    const text =
      pruned.removed.length > 0 ? `${formatSize(pruned.freed_bytes)} was freed.` : 'There was nothing to remove.';
    await printResult(flags, pruned, text);
  });

  addWorkspaceCommand(
    image,
    'login',
    'store a login for a private registry. The password is read from the terminal, or from stdin',
  )
    .argument('<registry>', 'such as ghcr.io')
    .requiredOption('--username <name>')
    .action(async (registry: string, { username, ...flags }: Flags & { username: string }) => {
      const password = await readSecret('The password or token: ');
      const login = await withImages(flags, (images) => images.login(registry, { username, password }));
      await printResult(flags, login, `This workspace now pulls from ${login.registry} as ${login.username}.`);
    });

  addWorkspaceCommand(image, 'logout', 'remove the login for a registry')
    .argument('<registry>')
    .action(async (registry: string, flags: Flags) => {
      const login = await withImages(flags, (images) => images.logout(registry));
      await printResult(flags, login, `The login for ${login.registry} is forgotten.`);
    });
}
