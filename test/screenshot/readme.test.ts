import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { WorkerInfo } from '../../src/model/workers.ts';
import { registerWorker } from '../../src/store/workers.ts';
import { useConsole } from '../support/console.ts';
import { startExampleFleet } from '../support/example-fleet.ts';
import { serveFleet } from '../support/server.ts';

const PICTURE = 'docs/images/console.png';

const openConsole = useConsole();

test("takes the README's picture of the console", async () => {
  const fleet = await startExampleFleet();
  await fleet.inventHistory();
  await fleet.loseCluster('edge-ap-south-9');
  await registerWorker(fleet.db, () => ({ id: 'worker', jobs: {} }) as WorkerInfo, 3_600_000);
  const { url } = await serveFleet(fleet.redis.url);
  const { page, see, settle } = await openConsole(url, { viewport: { width: 1366, height: 872 } });
  await see('70 policies on 50 clusters');
  await settle();
  await page.screenshot({ path: PICTURE });
  expect(statSync(PICTURE).size).toBeLessThan(200_000);
});
