import { expect, test } from 'vitest';
import { startFleet } from '../../support/fleet.ts';
import { dumpRawRedis, dumpRedis, MARKER, storeMarker } from '../../support/scan.ts';

test('a scan for leaked values sees into both a page of matches and a large event', async () => {
  const { client, worker, redis } = await startFleet();
  await worker();
  await storeMarker(client);
  expect(await dumpRawRedis(redis.url)).not.toContain(MARKER);
  const lines = (await dumpRedis(redis.url)).split('\n').filter((line) => line.includes(MARKER));
  const message = expect.stringContaining(MARKER);
  expect(lines.map((line) => JSON.parse(line))).toEqual(
    expect.arrayContaining([
      [expect.objectContaining({ message })],
      expect.objectContaining({ added: [expect.objectContaining({ message })] }),
    ]),
  );
});
