import { existsSync, lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createFileKey, encryptResource } from '../../../src/snapshot/encryption.ts';
import { SnapshotReader } from '../../../src/snapshot/reader.ts';
import { verifySnapshot } from '../../../src/snapshot/verify.ts';
import { SnapshotWriter } from '../../../src/snapshot/writer.ts';
import { contentOf, newPath, resigned } from '../../support/snapshot.ts';
import { tempDir } from '../../support/temp.ts';

const userKey = Buffer.from('a key that only tests use');
const { key, encryption } = createFileKey(userKey);

const object = (kind: string, name: string, data = {}) => ({ apiVersion: 'v1', kind, metadata: { name }, data });
const record = (cluster: string) => ({ type: 'cluster', data: { cluster, labels: {} } });

function write(objects: ReturnType<typeof object>[], path = newPath(), more = (_writer: SnapshotWriter) => {}) {
  const writer = new SnapshotWriter(path);
  writer.begin({ metadata: { creationTimestamp: '2026-01-01T00:00:00Z' }, encryption });
  for (const it of objects) writer.add('resources', encryptResource(it, key));
  writer.beginRecords();
  writer.add('gardener', record('prod'));
  more(writer);
  writer.commit();
  writer.close();
  return path;
}

function open(path: string, withKey = false) {
  const file = new SnapshotReader(path);
  onTestFinished(() => file.close());
  const found = verifySnapshot(file, { userKey: withKey ? userKey : undefined, withObjects: true, onProgress() {} });
  return () => found.resources.flatMap((span) => file.read('resources', span));
}

test('objects of any size and text come back whole, with what others need first', () => {
  const big = object('ConfigMap', 'big', { text: 'é\n\u2028"'.repeat(400_000) });
  const objects = [object('Pod', 'p'), big, object('ConfigMap', 'small'), object('Namespace', 'n')];
  const path = write(objects);
  expect(open(path)().map(({ data }) => data)).toEqual([objects[3], big, objects[2], objects[0]]);
  expect(contentOf(path).counts).toEqual({ resources: 4, extensions: 0, gardener: 1 });
});

test('a change to any byte is refused, and so is a cut anywhere', () => {
  const bytes = readFileSync(write([object('ConfigMap', 'a')]));
  const path = newPath();
  for (const [at, byte] of bytes.entries()) {
    for (const damaged of [bytes.subarray(0, at), bytes.with(at, byte ^ 1)]) {
      writeFileSync(path, damaged);
      const file = new SnapshotReader(path);
      const verify = () => verifySnapshot(file, { withObjects: true, onProgress() {} });
      expect(verify, `byte ${at}`).toThrow(/altered|does not begin as a snapshot does/);
      file.close();
    }
  }
});

test.each<[string, (text: string) => string, string]>([
  ['a formatter', (text) => JSON.stringify(JSON.parse(text), undefined, 2), 'exactly as snapshot wrote it'],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n'), 'exactly as snapshot wrote it'],
  ['a later release', (text) => text.replace('Version":1', 'Version":2'), 'format 2, and this release reads format 1'],
])('a file that was saved by %s is refused', (_, edit, message) => {
  const path = write([]);
  writeFileSync(path, edit(readFileSync(path, 'utf8')));
  expect(() => open(path)).toThrow(message);
});

test.each<[string, (text: string) => string, string]>([
  ['an entry is gone', (text) => text.replace(/^,.*"name":"b".*\n/m, ''), 'this line is not JSON'],
  ['the end is gone', (text) => text.replace(/^\]\},"counts.*\n/m, ''), 'a part of it is missing'],
  ['a reference names another object', (text) => text.replace('"name":"a"', '"name":"c"'), ':3: data is not as'],
  [
    "a Secret has another's values",
    (text) => text.replaceAll('"name":"a"', '"name":"c"'),
    'Secret c have been altered',
  ],
])('a right checksum does not help when %s', (_, edit, message) => {
  const path = write([object('Secret', 'a', { key: 'YQ==' }), object('Secret', 'b')]);
  expect(() => open(resigned(path, edit), true)).toThrow(message);
});

test('a file that is edited after it was verified is not used, and one that is replaced is still read as it was', () => {
  const [edited, replaced] = [write([object('ConfigMap', 'a')]), write([object('ConfigMap', 'a')])];
  const [readEdited, readReplaced] = [open(edited), open(replaced)];
  writeFileSync(edited, readFileSync(write([object('ConfigMap', 'b')], replaced)));
  expect(readEdited).toThrow('it has changed since it was verified');
  expect(readReplaced()).toMatchObject([{ name: 'a' }]);
});

test('what is taken back is in neither the file nor its checksum', () => {
  const path = write([], newPath(), (writer) => {
    const takeBack = writer.checkpoint();
    for (const name of ['x'.repeat(400), 'y'.repeat(400)]) {
      writer.add('gardener', record(name));
      takeBack();
    }
    writer.add('gardener', record('last'));
  });
  expect(open(path)()).toEqual([]);
  expect(contentOf(path).spec.gardener).toEqual([record('prod'), record('last')]);
});

test('a link is followed, and anything but a regular file is refused', () => {
  const real = write([]);
  const link = join(tempDir(), 'link');
  symlinkSync(real, link);
  write([object('ConfigMap', 'a')], link);
  expect([lstatSync(link).isSymbolicLink(), contentOf(real).counts.resources]).toEqual([true, 1]);
  expect(readdirSync(dirname(real))).toEqual(['snapshot.json']);
  expect(() => new SnapshotWriter(dirname(real))).toThrow('cannot be written: it is not a regular file');
  expect(() => new SnapshotReader(dirname(real))).toThrow('cannot be read: it is not a regular file');
  const missing = join(tempDir(), 'no', 'such');
  expect(() => new SnapshotWriter(missing)).toThrow('cannot be written: no such file or directory');
  expect(existsSync(dirname(missing))).toBe(false);
});
