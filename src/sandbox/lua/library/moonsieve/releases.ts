import { createTable, type Table } from '../../table.ts';
import type { Bytes, LuaValue } from '../../value.ts';
import { defineLibrary, refuseValue } from '../arguments.ts';

// Implements the functions of `require("moonsieve")` that read the names of releases: image references and versions.

const PINNED_IMAGE = /^([^@]+)@([\w+.-]+:[\da-fA-F]+)$/;
const HOST_AND_PATH = /^([a-zA-Z\d.:[\]-]+)\/(.*)$/s;
const TAGGED_PATH = /^([^:]+):(\w[\w.-]*)$/;
const PATH_COMPONENT = /^[a-z\d](?:[a-z\d._-]*[a-z\d])?$/;

/** Fills in what a container runtime does: the registry docker.io, its folder `library`, and the tag `latest`. */
function parseImage(text: Bytes): Table | undefined {
  const [, name = text, digest] = PINNED_IMAGE.exec(text) ?? [];
  const [, host = '', afterHost = ''] = HOST_AND_PATH.exec(name) ?? [];
  const hasRegistry = /[.:A-Z]/.test(host) || host === 'localhost';
  const registry = hasRegistry && host !== 'index.docker.io' ? host : 'docker.io';
  const path = hasRegistry ? afterHost : name;
  const [, repository = path, tag = digest ? undefined : 'latest'] = TAGGED_PATH.exec(path) ?? [];
  const components = repository.split('/');
  if (!components.every((component) => PATH_COMPONENT.test(component))) return undefined;
  const isOfficial = registry === 'docker.io' && components.length === 1;
  return createTable({ registry, repository: isOfficial ? `library/${repository}` : repository, tag, digest });
}

function readImage(value: LuaValue): Table | undefined {
  if (value === undefined) return undefined;
  const image = typeof value === 'string' ? parseImage(value) : undefined;
  return image ?? refuseValue(value, 'an image reference such as nginx:1.27');
}

const VERSION = /^v?([\d.]+)(?:-([a-zA-Z\d.-]+))?(?:\+[a-zA-Z\d.-]+)?$/;

function readVersion(value: LuaValue): { release: Bytes[]; prerelease?: Bytes[] } {
  const [, numbers = '', prerelease] = VERSION.exec(typeof value === 'string' ? value : '') ?? [];
  const release = numbers.split('.');
  if (release.includes('')) refuseValue(value, 'a version such as "1.29" or "v1.29.3-rc.1"');
  return { release, prerelease: prerelease?.split('.') };
}

function compare<T extends number | Bytes>(a: T, b: T): number {
  return a < b ? -1 : Number(a > b);
}

/** Numbers are compared as numbers, and come before words. */
function compareIdentifiers(a: Bytes, b: Bytes): number {
  const [isNumberA, isNumberB] = [/^\d+$/.test(a), /^\d+$/.test(b)];
  if (isNumberA !== isNumberB) return isNumberA ? -1 : 1;
  return isNumberA ? compare(Number(a), Number(b)) : compare(a, b);
}

/** `filler` stands for the parts that the shorter list lacks. Without one, the shorter list is the lesser. */
function compareLists(a: readonly Bytes[], b: readonly Bytes[], filler?: Bytes): number {
  for (let at = 0; at < Math.max(a.length, b.length); at++) {
    const [x, y] = [a[at] ?? filler, b[at] ?? filler];
    const order = x === undefined || y === undefined ? compare(a.length, b.length) : compareIdentifiers(x, y);
    if (order !== 0) return order;
  }
  return 0;
}

function compareVersions(first: LuaValue, second: LuaValue): number {
  const [a, b] = [readVersion(first), readVersion(second)];
  const order = compareLists(a.release, b.release, '0');
  if (order !== 0) return order;
  if (a.prerelease && b.prerelease) return compareLists(a.prerelease, b.prerelease);
  // A release comes after its prereleases.
  return Number(!a.prerelease) - Number(!b.prerelease);
}

export const RELEASE_FUNCTIONS = defineLibrary({
  compareVersions: (args) => compareVersions(args.at(1), args.at(2)),
  image: (args) => readImage(args.at(1)),
});
