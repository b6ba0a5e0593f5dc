import { join } from 'node:path';
import type { Backend, DeviceBackend } from '../actors/host/machine.js';
import { HostImageStore } from '../adapters/custom-images/host-image-store.js';
import { KeeperDevices } from '../adapters/devices/keeper-devices.js';
import { BuildCache } from '../adapters/images/build-cache.js';
import { type Builder, firstAble } from '../adapters/images/builder.js';
import { HostBuilder } from '../adapters/images/host-builder.js';
import { Images } from '../adapters/images/images.js';
import { JailDriver } from '../adapters/jail/jail-driver.js';
import { findDaemon } from '../adapters/libvirt/daemon-uri.js';
import { LibvirtDriver } from '../adapters/libvirt/libvirt-driver.js';
import { KeeperBackend } from '../adapters/machines/keeper-backend.js';
import { SharedCopies } from '../adapters/machines/shared-copies.js';
import { SnapshotFolders } from '../adapters/machines/snapshot-folders.js';
import { NativeDriver } from '../adapters/native/native-driver.js';
import { PluginDriver } from '../adapters/plugins/plugin-driver.js';
import { holdParts } from '../adapters/qemu/held-parts.js';
import type { PartStores } from '../adapters/qemu/machine-config.js';
import { QemuDriver } from '../adapters/qemu/qemu-driver.js';
import { VmBuilder } from '../adapters/vm-builder/vm-builder.js';
import { machineKinds } from './machine-kinds.js';
import { inHome, type Places } from '../home/places.js';
import type { Settings } from '../home/settings/settings.js';

function builderOf(cache: BuildCache, { images, qemu, rigs }: Settings): Builder {
  const host = new HostBuilder();
  const vm = new VmBuilder({ cache, mirror: images.mirror, accelerator: qemu.accelerator, jailer: rigs.jailer });
  return { auto: firstAble(host, vm), host: firstAble(host), vm }[images.builder];
}

export function imagesOf(places: Places, settings: Settings): Images {
  const cache = new BuildCache(places.cache);
  const packages = [...new Set(machineKinds(settings).flatMap(({ image }) => image.packages))];
  const combined = settings.images.combined ? { name: 'combined', packages } : undefined;
  return new Images(cache, settings.images.mirror, combined, settings.guestFolders, builderOf(cache, settings));
}

export function imageStoreOf(images: Images, places: Places, settings: Settings): HostImageStore {
  const recipes = machineKinds(settings).map(({ image }) => image);
  return new HostImageStore(images, new BuildCache(inHome(places, 'disks')), recipes);
}

export function partStoresOf(places: Places): PartStores {
  return {
    cache: new BuildCache(places.cache),
    disks: new BuildCache(inHome(places, 'disks')),
    copies: new SharedCopies(inHome(places, 'snapshots')),
  };
}

export function snapshotsOf(places: Places): SnapshotFolders {
  const stores = partStoresOf(places);
  return new SnapshotFolders(inHome(places, 'snapshots'), stores.copies, (folder) => holdParts(folder, stores));
}

export function backendsOf(
  images: Images,
  places: Places,
  { rigs, qemu, libvirt, backends }: Settings,
  machinesFolder = inHome(places, 'machines'),
): Map<string, Backend> {
  const disks = new BuildCache(inHome(places, 'disks'));
  const snapshots = snapshotsOf(places);
  const drivers = [
    new QemuDriver({
      images,
      disks,
      copies: snapshots.copies,
      ...qemu,
      jailer: rigs.jailer,
      machinesFolder: join(machinesFolder, 'qemu'),
    }),
    new LibvirtDriver({
      images,
      ...qemu,
      daemon: findDaemon(libvirt.uri),
      machinesFolder: join(machinesFolder, 'libvirt'),
    }),
    new JailDriver(images, rigs.jailer),
    new NativeDriver(images),
    ...backends.map((backend) => new PluginDriver(backend, images)),
  ];
  return new Map(drivers.map((driver) => [driver.name, new KeeperBackend(driver, machinesFolder, snapshots)]));
}

export function devicesOf(
  places: Places,
  { surfaces }: Settings,
  warn: (message: string) => void = () => {},
): Map<string, DeviceBackend> {
  const shared = { machinesFolder: inHome(places, 'machines'), claimsFolder: join(places.cache, '.devices'), warn };
  const backends = [...surfaces].flatMap(([name, { devices }]) => {
    const driver = devices?.driver(join(inHome(places, 'surfaces'), name));
    return driver ? [new KeeperDevices({ name, driver, ...shared })] : [];
  });
  return new Map(backends.map((backend) => [backend.name, backend]));
}
