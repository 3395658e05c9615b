import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { digestToken, openTokenFile, parseTokens } from '../../../src/server/tokens.ts';
import { tempFile } from '../../support/temp.ts';

const CLEAN = 's3cret-a,platform\ns3cret-b,Équipe shop,shop;shop-staging\n';

const TOKENS = new Map([
  [digestToken('s3cret-a'), { name: 'platform' }],
  [digestToken('s3cret-b'), { name: 'Équipe shop', namespaces: ['shop', 'shop-staging'] }],
]);

test.each([
  ['a clean file', Buffer.from(CLEAN)],
  ['a byte order mark and CRLF', Buffer.from(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['comments, blank lines and no last newline', Buffer.from(`# Teams\n\n,,\n  # None yet\n${CLEAN.trim()}`)],
  [
    'spaces, quotes and a last semicolon',
    Buffer.from('"s3cret-a", platform\n s3cret-b,"Équipe shop","shop; shop-staging;" '),
  ],
])('%s gives the same tokens', async (_title, bytes) => {
  const file = tempFile('tokens.csv', '');
  writeFileSync(file, bytes);
  expect(await (await openTokenFile(file, () => {}))()).toEqual(TOKENS);
});

test.each([
  ['s3cret-c', 'it lacks a name'],
  [',s3cret-c', 'it lacks a token'],
  ['s3cret c,team', 'a token is printable ASCII'],
  ['s3cret-c,team,', 'its list of namespaces is empty'],
  ['s3cret-c,team,;', 'its list of namespaces is empty'],
  ['s3cret-c,team,shop,billing', 'it has more than three columns'],
  ['s3cret-c,team;shop', 'a name has no semicolon'],
  ['s3cret-c,team # shop', 'a name has no semicolon'],
  ['s3cret-c,team,shop;team-*', 'entry 2 of its list is not the name of a namespace'],
  ['team,shop,S3CRET-C', 'entry 1 of its list is not the name of a namespace'],
  ['s3cret-b,everyone', 'an earlier line has the same token'],
  ['Token,Name', 'it is a header'],
])('the line %j is refused with its place, and is not quoted', (line, message) => {
  const parse = () => parseTokens({ file: 'tokens.csv', text: CLEAN + line });
  expect(parse).toThrow(`tokens.csv:3: ${message}`);
  expect(parse).not.toThrow(/s3cret/i);
});

test('a file without a token is refused', () => {
  expect(() => parseTokens({ file: 'tokens.csv', text: '# None\n' })).toThrow('tokens.csv: it has no token');
});
