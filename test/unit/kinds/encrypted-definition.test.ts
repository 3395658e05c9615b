import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { decryptDefinition, encryptDefinition } from '../../../src/kinds/encrypted-definition.ts';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { deserializeDefinition } from '../../../src/kinds/serialize.ts';
import { deriveSecretKey } from '../../../src/secrets/encryption.ts';

const TEXT = 'a key that only tests use';
const KEY = deriveSecretKey(TEXT);
const STORED = JSON.parse(readFileSync(new URL('encrypted-definition-1.json', import.meta.url), 'utf8'));

const secret = (k: string) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'a', namespace: 'n' },
  stringData: { k },
});
const set = (spec: object = {}, metadata: object = {}) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'SyncSet',
  metadata: { name: 'x', ...metadata },
  spec: { resourceApplyMode: 'Sync', resources: [secret('hunter2')], ...spec },
});
const decrypt = (document: typeof STORED) => decryptDefinition(deserializeDefinition({ document }), KEY);

test('format 1 keeps decrypting, and keeps its hash', () => {
  expect(decrypt(STORED).document).toEqual(set());
  expect(encryptDefinition(parseDefinition(set()), KEY).hash).toBe(STORED.encrypted.hash);
});

test('the hash depends on the key', () => {
  const other = deriveSecretKey(`not ${TEXT}`);
  expect(encryptDefinition(parseDefinition(set()), other).hash).not.toBe(STORED.encrypted.hash);
});

test('a definition without values is stored as it is, whatever the key', () => {
  const definition = parseDefinition(set({ resources: [] }));
  expect(encryptDefinition(definition, KEY)).toBe(definition);
});

test('the outline says as whom and how to remove a set, and has no copy of its manifest', () => {
  const labels = {
    'projectsveltos.io/serviceaccount-name': 'app',
    'projectsveltos.io/serviceaccount-namespace': 'team',
    checksum: 'hunter2',
  };
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(set()) };
  const definition = parseDefinition(set({ allowPrune: ['Namespace'], interval: '1m' }, { labels, annotations }));
  const { document } = encryptDefinition(definition, KEY);
  expect(JSON.stringify(document)).not.toContain('hunter2');
  expect(deserializeDefinition({ document })).toMatchObject({
    impersonate: 'system:serviceaccount:projectsveltos:team--app',
    intervalMs: 60_000,
    writes: { mode: 'Sync', allowPrune: ['Namespace'] },
  });
});

test.each([
  { metadata: { ...STORED.metadata, namespace: 'other' } },
  { spec: { ...STORED.spec, resources: [{ ...secret(''), kind: 'ConfigMap' }] } },
  { encrypted: { ...STORED.encrypted, hash: 'other' } },
  { encrypted: { ...STORED.encrypted, ciphertext: STORED.encrypted.ciphertext.slice(0, 8) } },
])('an altered document is refused: %#', (change) => {
  expect(() => decrypt({ ...STORED, ...change })).toThrow('has been altered');
});

test('a later format is refused', () => {
  const later = { ...STORED, encrypted: { ...STORED.encrypted, version: 2 } };
  expect(() => decrypt(later)).toThrow(expect.objectContaining({ reason: 'UnsupportedFormat' }));
});

test.each([
  ['echo', `${TEXT}\n`],
  ['an editor', ` ${TEXT} \r\n\r\n`],
  ['Notepad', Buffer.from(`\ufeff${TEXT}`)],
  ['PowerShell', Buffer.from(`\ufeff${TEXT}\r\n`, 'utf16le')],
])('a key is the same when it is saved by %s', (_tool, content) => {
  expect(deriveSecretKey(content).id).toBe(KEY.id);
});

test('every byte of a key that is not text counts', () => {
  expect(deriveSecretKey(Buffer.alloc(32, 0x80)).id).not.toBe(deriveSecretKey(Buffer.alloc(32, 0x81)).id);
});

test.each(['hunter2', '', 4_242_424_242])('the library refuses the key %j without quoting it', (secretKey) => {
  expect(() => connect({ redis: 'redis://127.0.0.1:1', secretKey: secretKey as string })).toThrow(
    /^(?!.*(?:hunter2|4242)).*secretKey: (?:the key is shorter|must be the key itself)/,
  );
});

test.each([
  { resources: [secret('pass{{hunter2')] },
  { patches: [{ apiVersion: 'v1', kind: 'Secret', name: 'a', patch: 'stringData: {k: "{{hunter2}}"}' }] },
])('a value that is taken for a template is not quoted: %#', (spec) => {
  const annotations = { 'projectsveltos.io/template': 'ok' };
  expect(() => parseDefinition(set(spec, { annotations }))).toThrow(/^(?!.*hunter2).*not a supported template/);
});
