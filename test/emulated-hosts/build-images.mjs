// Has the package in the given folder build the kit and the terminal's image, as `rigyard setup` does before it boots
// them. Prints their names in the cache.
import { basename, join } from 'node:path';

const load = (path) => import(join(process.argv[2], 'dist', path));
const { findPlaces } = await load('home/places.js');
const { loadSetup } = await load('plugin-host/loading/set-up.js');
const { imagesOf } = await load('main/backends.js');
const { machineKinds } = await load('main/machine-kinds.js');

const places = findPlaces();
const { settings } = await loadSetup(places);
const [{ image }] = machineKinds(settings, ['terminal']);
const { kit, root } = await imagesOf(places, settings).parts(image, (stage) => console.error(stage));
console.log([kit, root].map(({ folder }) => basename(folder)).join('\n'));
